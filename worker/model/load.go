package model

import (
	"fmt"
	"time"

	"github.com/datacall/datacall/sqlexec/changes"
)

// LoadState is where a run of a load or a feed stands.
type LoadState string

// The states of a run. Only an applied one has left rows in the tables.
const (
	LoadRunning LoadState = "running"
	LoadApplied LoadState = "applied"
	// LoadHeld waits for a person, and LoadDropped was rejected by one, or overtaken by a newer run.
	LoadHeld    LoadState = "held"
	LoadDropped LoadState = "dropped"
	LoadFailed  LoadState = "failed"
	LoadDryRun  LoadState = "dry_run"
	LoadUndone  LoadState = "undone"
	// LoadIdle is the answer of a feed that had no new file. No run is recorded.
	LoadIdle LoadState = "idle"
	// LoadUnknown is what the command line prints when it cannot learn what became of a run. The worker never sends it.
	LoadUnknown LoadState = "unknown"
)

// LoadRun is one change to the base schema, or an attempt at one.
type LoadRun struct {
	ID          int64        `json:"run"`
	State       LoadState    `json:"state" enum:"running,applied,held,dropped,failed,dry_run,undone,idle"`
	Action      string       `json:"action" doc:"load, feed, undo, or what else changed the tables"`
	Feed        string       `json:"feed,omitempty"`
	FeedVersion int          `json:"feed_version,omitempty"`
	Source      string       `json:"source,omitempty"`
	SHA256      string       `json:"sha256,omitempty" doc:"Of its file's bytes, as they were given"`
	By          string       `json:"by"`
	DecidedBy   string       `json:"decided_by,omitempty" doc:"Who accepted, rejected, stopped or undid it"`
	Corrections bool         `json:"corrections,omitempty" doc:"Its source was a rejects file"`
	StartedAt   time.Time    `json:"started_at"`
	EndedAt     *time.Time   `json:"ended_at,omitempty"`
	Settings    *RunSettings `json:"settings,omitempty" doc:"Those that it was given, which corrections need too"`

	LoadCounts
	Tables           []TableCounts `json:"tables"`
	Columns          []string      `json:"columns,omitempty" doc:"Those that a feed's run filled, as table.column"`
	Control          *Control      `json:"control,omitempty"`
	OpenRejects      int64         `json:"open_rejects" doc:"Rejects that have been neither corrected nor dismissed"`
	DismissedRejects int64         `json:"dismissed_rejects,omitempty" doc:"Rejects that were given up, and that results still count"`
	Warned           int64         `json:"warned,omitempty" doc:"Records that break a warning edit, and go in all the same"`
	WarnedEdits      []WarnedEdit  `json:"warned_edits,omitempty"`
	Holds            []string      `json:"holds,omitempty" doc:"Why it was held, or in a dry run would be"`
	Notes            []string      `json:"notes,omitempty"`

	MoreFiles   int         `json:"more_files,omitempty" doc:"New files that are still in the feed's folder"`
	Accepting   *Acceptance `json:"accepting,omitempty" doc:"For a held run, while its accept is under way"`
	OvertakenBy int64       `json:"overtaken_by,omitempty" doc:"For a held run, a later one that changed its tables first"`

	LoadValues
}

// RunSettings are the options that decided how a run's file was read. See [LoadOptions].
type RunSettings struct {
	Read   string   `json:"read,omitempty"`
	Key    []string `json:"key,omitempty"`
	Ignore []string `json:"ignore,omitempty"`
	Amount string   `json:"amount,omitempty"`
}

// LoadValues is the part of a run that can hold values from records. Viewers do not get it.
type LoadValues struct {
	Error       string        `json:"error,omitempty"`
	Overlaps    []string      `json:"overlaps,omitempty" doc:"The periods that the tables had rows for already"`
	Preview     []Change      `json:"preview,omitempty" doc:"The largest changes of each kind, of a held or dry run"`
	Rejects     []Reject      `json:"rejects,omitempty" doc:"The first 10,000"`
	HoldDetails []string      `json:"hold_details,omitempty" doc:"The groups and months that the reasons for a hold are about"`
	Warnings    []LoadWarning `json:"warnings,omitempty" doc:"The first 1,000"`
}

// WarnedEdit counts the records of a run that break one warning edit.
type WarnedEdit struct {
	Table   string `json:"table"`
	Edit    string `json:"edit"`
	Wording string `json:"wording"`
	Records int64  `json:"records"`
}

// LoadWarning is a record that breaks a warning edit.
type LoadWarning struct {
	Line  int64  `json:"line"`
	Key   string `json:"key"`
	Table string `json:"table"`
	Edit  string `json:"edit"`
}

// RejectStatus is what has become of a reject.
type RejectStatus string

// Results count a reject as left out while it is open or dismissed.
const (
	RejectOpen RejectStatus = "open"
	// RejectCorrected also covers one that a later run has replaced.
	RejectCorrected RejectStatus = "corrected"
	// RejectedAgain has given its place to a reject of a later run.
	RejectedAgain    RejectStatus = "rejected_again"
	RejectDismissed  RejectStatus = "dismissed"
	RejectNotARecord RejectStatus = "not_a_record"
)

// Change is a row of a preview.
type Change = changes.Change

// LoadCounts count records, each once, and then rows. Those of a held or dry run say what it would do.
type LoadCounts struct {
	Read      int64 `json:"read"`
	Applied   int64 `json:"applied"`
	Unchanged int64 `json:"unchanged"`
	Filtered  int64 `json:"filtered"`
	Rejected  int64 `json:"rejected"`
	RowCounts
}

// RowCounts count rows.
type RowCounts struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
}

func (c RowCounts) String() string {
	return fmt.Sprintf("%d inserted, %d updated, %d deleted", c.Inserted, c.Updated, c.Deleted)
}

// Records spells out the counts of records.
func (c LoadCounts) Records() string {
	return fmt.Sprintf(
		"%d read: %d applied, %d unchanged, %d filtered, %d rejected",
		c.Read,
		c.Applied,
		c.Unchanged,
		c.Filtered,
		c.Rejected,
	)
}

// TableCounts are a run's rows in one table.
type TableCounts struct {
	Table string `json:"table"`
	RowCounts
	Journal string `json:"journal,omitempty" doc:"The ledger's table of the feed's rows here, each with the run that wrote it"`
	Lookup  bool   `json:"lookup,omitempty" doc:"A table of unique values, whose rows are not in the run's counts"`
}

// Control are a run's control totals. Read is the sum of the next three.
type Control struct {
	Read     ControlTotal `json:"read" doc:"Without headers, trailers and totals rows"`
	Loaded   ControlTotal `json:"loaded"`
	Filtered ControlTotal `json:"filtered"`
	Rejected ControlTotal `json:"rejected"`
	Totals   []NamedTotal `json:"totals,omitempty" doc:"Not shown to viewers"`
	// Unreadable counts the records that are in no amount.
	Unreadable int64 `json:"without_amount,omitempty" doc:"Records whose amount is blank or cannot be read"`
}

// NamedTotal is one of a feed's control.totals: an exact sum, or a count of records. Read is the sum of the other three.
type NamedTotal struct {
	Name     string `json:"name"`
	Read     string `json:"read"`
	Loaded   string `json:"loaded"`
	Filtered string `json:"filtered"`
	Rejected string `json:"rejected"`
}

// ControlTotal is a number of records, and the exact sum of the feed's control amount.
type ControlTotal struct {
	Count  int64  `json:"count"`
	Amount string `json:"amount,omitempty" doc:"Not shown to viewers"`
}

// Reject is a record that did not go in.
type Reject struct {
	Number int64        `json:"number" doc:"Its place among the run's rejects, from 1"`
	Line   int64        `json:"line"`
	Key    string       `json:"key"`
	Field  string       `json:"field"`
	Reason string       `json:"reason"`
	Status RejectStatus `json:"status" enum:"open,corrected,rejected_again,dismissed,not_a_record"`
	Value  string       `json:"value,omitempty" db:"-" doc:"If asked for: the field's value, or else the whole record"`
}

// RejectList is a page of a run's rejects.
type RejectList struct {
	Rejects []Reject `json:"rejects"`
	Next    int64    `json:"next,omitempty" doc:"The after of the next page"`
}

// LoadList is a page of runs, newest first, without their values.
type LoadList struct {
	Runs []LoadRun `json:"runs"`
	Next int64     `json:"next,omitempty" doc:"The before of the next page"`
}

// LoadBasis is what a result's tables had been given when its snapshot was taken.
type LoadBasis struct {
	Tables []TableLoads `json:"tables,omitempty"`
	// Rejected counts the records that never reached them. Dismissed is the part
	// that a person has given up, and Rejects says which runs have the rest.
	Rejected  int64         `json:"rejected,omitempty"`
	Dismissed int64         `json:"dismissed,omitempty"`
	Rejects   []OpenRejects `json:"rejects,omitempty"`
	Held      []string      `json:"held_feeds,omitempty"`
	Late      []string      `json:"late_feeds,omitempty"`
}

// TableLoads says which runs were in a table.
type TableLoads struct {
	Table string `json:"table"`
	// Version counts the table's runs. All up to that one were in the snapshot.
	Version int64   `json:"version"`
	Runs    []int64 `json:"runs,omitempty" doc:"The latest 20 of them, newest first"`
}

// OpenRejects are those of one run that have been neither corrected nor dismissed.
type OpenRejects struct {
	Run   int64  `json:"run"`
	Feed  string `json:"feed,omitempty"`
	Count int64  `json:"count"`
}
