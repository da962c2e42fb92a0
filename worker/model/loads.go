package model

import (
	"io"

	"github.com/datacall/datacall/sqlexec/changes"
)

// Upload is a file that is streamed to the worker. Its name tells its format.
type Upload struct {
	Name string
	Body io.Reader
}

// RunOptions are those that a load and a feed's run share.
type RunOptions struct {
	DryRun       bool   `query:"dry_run" doc:"Preview the changes, and make none"`
	ExpectCount  string `query:"expect_count" pattern:"^[0-9]{0,18}$" doc:"Hold the run unless it reads this many records"`
	ExpectAmount string `query:"expect_amount" doc:"Hold the run unless its control amounts add up to this"`
	Again        bool   `query:"again" doc:"Add records without a key, though the same were loaded before"`
	// RequestID is made up by the Go client if it is empty.
	RequestID string `query:"request_id" pattern:"^[A-Za-z0-9_-]{0,64}$" doc:"A unique name, to ask for the outcome by"`
}

// LoadOptions say how a file is written to a table.
type LoadOptions struct {
	RunOptions
	Mode   changes.Mode `query:"mode" enum:"insert,update,upsert" default:"insert"`
	Key    []string     `query:"key,explode" doc:"A unique key's columns or name; by default the first that the file has"`
	Ignore []string     `query:"ignore,explode" doc:"Columns of the file to leave out, or *"`
	Amount string       `query:"amount" doc:"A numeric column to add up in the control totals"`
	Read   string       `query:"read" doc:"File and value settings as YAML or JSON, such as {date_order: mdy}"`
}

// LoadFilter selects runs.
type LoadFilter struct {
	Feed        string    `query:"feed" pattern:"^[^\\x00]*$"`
	Table       string    `query:"table" pattern:"^[^\\x00]*$"`
	State       LoadState `query:"state" enum:"running,applied,held,dropped,failed,dry_run,undone"`
	OpenRejects bool      `query:"open_rejects" doc:"Only runs with rejects that are neither corrected nor dismissed"`
	Before      int64     `query:"before" minimum:"0" doc:"The next of the page before"`
	Limit       int       `query:"limit" minimum:"0" maximum:"1000" doc:"50 by default"`
}

// RejectFilter selects a run's rejects.
type RejectFilter struct {
	Open   bool  `query:"open" doc:"Only those that are neither corrected nor dismissed"`
	After  int64 `query:"after" minimum:"0" doc:"The next of the page before"`
	Limit  int   `query:"limit" minimum:"0" maximum:"10000" doc:"1000 by default"`
	Values bool  `query:"values" doc:"Give each its value at fault"`
}

// Dismissal declares that rejects will not be corrected. Results no longer wait for them, and still count them as left out.
type Dismissal struct {
	Lines      []int64 `json:"lines,omitempty" doc:"All of the run's by default"`
	Reason     string  `json:"reason,omitempty" maxLength:"1000" pattern:"^[^\\x00]*$"`
	NotARecord bool    `json:"not_a_record,omitempty" doc:"They are such as duplicates or totals rows, so results do not count them"`
}
