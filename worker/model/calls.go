package model

import (
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// The carrier's actions that change no state, and of which the node is not told.
const (
	ActionRehearse messages.Action = "rehearse"
	ActionHold     messages.Action = "hold"
	ActionUnhold   messages.Action = "unhold"
	// ActionRecheck returns once it is known whether the result is stale.
	ActionRecheck messages.Action = "recheck"
)

// The entries of a trail that say what a recheck found, when that changes.
const (
	EntryStale   messages.Action = "stale"
	EntryCurrent messages.Action = "current"
	EntryBooks   messages.Action = "books"
)

// EntryDisclosureHold is the entry of a trail that says that policy has stopped for the call's pattern.
const EntryDisclosureHold messages.Action = "disclosure_hold"

// CallFilter selects calls. With no filter, a list has each call's latest version, newest first.
type CallFilter struct {
	State        messages.State `query:"state" doc:"Versions in this state"`
	Waiting      bool           `query:"waiting" doc:"Versions that wait for a person, nearest deadline first"`
	Search       string         `query:"search" maxLength:"200" doc:"Words of the id, name, requester, jurisdiction or line"`
	Jurisdiction string         `query:"jurisdiction" maxLength:"200" doc:"Exactly this jurisdiction, in any case"`
	After        string         `query:"after" doc:"The next of the page before"`
	Limit        int            `query:"limit" minimum:"0" maximum:"1000" doc:"50 by default"`
}

// Target picks a version and run of a call. Zero is the latest.
type Target struct {
	Version int `json:"version,omitempty" query:"version" minimum:"0"`
	Run     int `json:"run,omitempty" query:"run" minimum:"0"`
}

// Decision goes with an action.
type Decision struct {
	Target
	Digest   messages.Digest `json:"digest,omitempty" doc:"What the caller saw. The action is refused if the call has moved on"`
	Reason   string          `json:"reason,omitempty" doc:"The node is told the reason of a decline or withhold"`
	Note     string          `json:"note,omitempty" doc:"With send: a note for the node, such as what a correction corrects"`
	Stale    bool            `json:"stale,omitempty" doc:"Send or release the result even if it is stale"`
	LeaveOut bool            `json:"leave_out,omitempty" doc:"Rerun without the valid records that the last run names"`
	Allow    []string        `json:"allow,omitempty" maxItems:"100" doc:"With approve: withheld TABLE.COLUMN for this version alone"`
}

// Preview asks for a result's rows.
type Preview struct {
	Target
	Digest messages.Digest `query:"digest" doc:"Refuse any other result"`
	Format tabular.Format  `query:"format" enum:"table,csv,json,jsonl,xlsx,parquet" default:"json"`
	Set    int             `query:"set" minimum:"0" doc:"One result set, from 1; all by default"`
}

// Proposal is a pattern that no call carries yet.
type Proposal struct {
	Pattern messages.Pattern   `json:"pattern"`
	Params  messages.Arguments `json:"params,omitempty"`
}

// Comparison has no precedent if no pattern of that name has been approved.
type Comparison struct {
	Precedent *Precedent `json:"precedent,omitempty"`
}

// The entries of a trail that follow a restore or a failover.
const (
	// EntryRecover takes back an event from the stream.
	EntryRecover messages.Action = "recover"
	// EntryVoid sets aside an event that was never published, since the stream has another of its number.
	EntryVoid messages.Action = "void"
	// EntryDoubt reports events on the stream that the worker cannot take for its own.
	EntryDoubt messages.Action = "doubt"
	// EntryPause and EntryResume stop and start the publishing of a sent result.
	EntryPause  messages.Action = "pause"
	EntryResume messages.Action = "resume"
)
