package messages

// Topic is what a question asks for.
type Topic string

// The topics.
const (
	// AskRoster asks the node what it has published for the carrier.
	AskRoster Topic = "roster"
	// AskFetch asks the node for one roster item. The reply is the call or
	// notice itself, and not an [Answer].
	AskFetch Topic = "fetch"
	// AskStatus asks the carrier where a call stands.
	AskStatus Topic = "status"
)

// Question is a request that either side can make of the other.
type Question struct {
	Schema Schema `json:"schema"`
	// After is the last roster position that the carrier has been shown.
	After uint64 `json:"after,omitempty"`
	// Key names the roster item to fetch.
	Key string `json:"key,omitempty"`
	// CallID names the call whose status is wanted.
	CallID string `json:"id,omitempty"`
	// Store asks on the status topic for the carrier's [Store], and not for a call's status.
	Store bool `json:"store,omitempty"`
}

// Answer replies to a [Question].
type Answer struct {
	Schema Schema       `json:"schema"`
	Items  []RosterItem `json:"items,omitempty"`
	// Next, if not zero, is the After of the question that gets more items.
	Next uint64 `json:"next,omitempty"`
	// Status is nil if the carrier does not have the call.
	Status *Status `json:"status,omitempty"`
	Store  *Store  `json:"store,omitempty"`
	Error  string  `json:"error,omitempty"`
}

// RosterItem is a call version or a notice that the node holds for a carrier.
type RosterItem struct {
	Key    string  `json:"key"`
	Kind   Inbound `json:"kind"`
	CallID string  `json:"id"`
	// SHA256 is the digest of the item's bytes.
	SHA256 Digest `json:"sha256"`
}
