package model

import "github.com/datacall/datacall/messages"

// EntryRemark keeps the reason that someone gave for a decision which had been made already.
const EntryRemark messages.Action = "remark"

// Revision is how a version of a call differs from the one before it.
type Revision struct {
	Since int          `json:"since" doc:"The version that it is compared with"`
	Terms []TermChange `json:"terms" doc:"The parameters, purpose, requester, deadline and labels that differ"`
	Diff  string       `json:"diff" doc:"A unified diff of the pattern; empty if it is the same"`
}

// TermChange is one term of a call, before and after. Empty means that it is not given.
type TermChange struct {
	Term   string `json:"term"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// SentRun is the latest run of a version whose result has left. A later run does not change what the node holds until it is sent.
type SentRun struct {
	Run   int            `json:"run"`
	State messages.State `json:"state"`
}
