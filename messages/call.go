package messages

import "time"

// Call is one version of a data call. A version never changes.
type Call struct {
	Schema       Schema    `json:"schema"`
	ID           string    `json:"id"`
	Version      int       `json:"version"`
	Name         string    `json:"name,omitempty"`
	Requester    string    `json:"requester,omitempty"`
	Purpose      string    `json:"purpose,omitempty"`
	Jurisdiction string    `json:"jurisdiction,omitempty"`
	Line         string    `json:"line,omitempty"`
	Deadline     time.Time `json:"deadline,omitzero"`
	Params       Arguments `json:"params,omitempty"`
	// Pattern is nil in a draft.
	Pattern *Pattern `json:"pattern,omitempty"`
}

// Digest identifies the whole body: two calls with one digest are the same call.
func (c *Call) Digest() Digest {
	canonical := *c
	canonical.Deadline = c.Deadline.UTC()
	return digestOfJSON(&canonical)
}

type approval struct {
	Pattern *Pattern  `json:"pattern"`
	Params  Arguments `json:"params,omitempty"`
}

// ApprovalDigest identifies what a reviewer approves: the pattern with these arguments.
func (c *Call) ApprovalDigest() Digest {
	return digestOfJSON(&approval{Pattern: c.Pattern, Params: c.Params})
}
