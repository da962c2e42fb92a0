package model

// Deletion reports a delete, or what one would do.
type Deletion struct {
	Table    string   `json:"table"`
	DryRun   bool     `json:"dry_run"`
	Matched  int64    `json:"matched"`
	Deleted  int64    `json:"deleted"`
	Cascades []string `json:"cascades,omitempty" doc:"Tables whose foreign keys delete or change rows along with these"`
	Run      int64    `json:"run,omitempty" doc:"Its place in the history of loads"`
}

// SnapshotHeader is the header of each part of a snapshot that holds its [snapshot.Heading], as JSON escaped for a query string.
const SnapshotHeader = "Datacall-Table"
