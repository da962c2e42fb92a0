package model

import (
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/packs"
)

// EditList is the definitions of tables: what ships, and what the carrier has added.
type EditList struct {
	Tables []edits.Table `json:"tables"`
}

// EditsApplied says how the tables stand against the edits of a file.
type EditsApplied struct {
	Tables  []CheckedTable `json:"tables"`
	Removed []string       `json:"removed" doc:"The carrier's earlier edits of those tables that the file no longer has"`
}

// EditCheck asks which records break edits.
type EditCheck struct {
	Table string `query:"table" pattern:"^[^\\x00]*$" doc:"By default, every table that has edits"`
	Limit int    `query:"limit" minimum:"0" maximum:"10000" doc:"The keys to list for each edit; 20 by default"`
}

// EditReport answers an [EditCheck].
type EditReport struct {
	Invalid int64          `json:"invalid" doc:"Records that break a rejecting edit, in all the tables"`
	Tables  []CheckedTable `json:"tables"`
}

// CheckedTable is how one table stands against its edits.
type CheckedTable struct {
	Table   string        `json:"table"`
	Records int64         `json:"records"`
	Invalid int64         `json:"invalid" doc:"Records that break a rejecting edit"`
	Edits   []CheckedEdit `json:"edits"`
}

// CheckedEdit counts the records that break one edit.
type CheckedEdit struct {
	ID       string         `json:"id"`
	Wording  string         `json:"wording"`
	Severity edits.Severity `json:"severity"`
	Records  int64          `json:"records"`
	Keys     []string       `json:"keys,omitempty" doc:"The first of those records"`
}

// NilReport says that there is nothing to load into a table for a period.
type NilReport struct {
	Table   string `json:"table" minLength:"1"`
	Period  string `json:"period" doc:"2025, 2025-Q4 or 2025-12"`
	Company string `json:"company,omitempty" maxLength:"200"`
	State   string `json:"state,omitempty" maxLength:"200"`
	Reason  string `json:"reason,omitempty" maxLength:"2000"`
	Remove  bool   `json:"remove,omitempty" doc:"Take an earlier report back"`
}

// NilPeriodList is the months for which there is nothing to load.
type NilPeriodList struct {
	Periods []edits.NilPeriod `json:"periods"`
}

// PackList is the packs that are installed, or that ship and could be.
type PackList struct {
	Packs []packs.Listed `json:"packs"`
}

// RuleList is the rules of the installed packs, the simpler ones first.
type RuleList struct {
	Rules []packs.Rule `json:"rules"`
}
