package model

import (
	"maps"
	"slices"
	"strings"
)

// CatalogOptions say what to do with a catalog.
type CatalogOptions struct {
	DryRun bool   `query:"dry_run" doc:"Check it, and change nothing"`
	Read   string `query:"read" doc:"File and value settings as YAML or JSON, such as {date_order: mdy}"`
}

// CollectOptions say what to do with a filled template.
type CollectOptions struct {
	Recipient string `query:"recipient" doc:"Refuse a template that was issued to anyone else"`
	DryRun    bool   `query:"dry_run" doc:"Check it, and store nothing"`
	Force     bool   `query:"force" doc:"Take it even if it has no values, or goes back to an earlier answer or template"`
	Read      string `query:"read" doc:"File and value settings as YAML or JSON, such as {date_order: mdy}"`
}

// CollectOutcome is what became of a filled template.
type CollectOutcome string

// The outcomes.
const (
	AnswerStored    CollectOutcome = "stored"
	AnswerReplaced  CollectOutcome = "replaced"
	AnswerUnchanged CollectOutcome = "unchanged"
	// AnswerChecked is the outcome of a dry run.
	AnswerChecked CollectOutcome = "checked"
)

// Collection reports on one filled template.
type Collection struct {
	File      string         `json:"file"`
	Request   string         `json:"request"`
	Recipient string         `json:"recipient"`
	Period    string         `json:"period"`
	Outcome   CollectOutcome `json:"outcome" enum:"stored,replaced,unchanged,checked"`
	Segment   int64          `json:"segment,omitempty"`
	Run       int64          `json:"run,omitempty" doc:"Its place in the history of loads, which has all its rejects"`
	Values    int            `json:"values"`
	Blank     int            `json:"blank" doc:"Rows that were asked for, are not required and have no value"`
	Rejected  int            `json:"rejected"`
	Rejects   []CellReject   `json:"rejects" doc:"The first 1000"`
	Outdates  []string       `json:"outdates,omitempty" doc:"The deliveries that lack this answer until they are rebuilt"`
}

// CellReject is a cell that was not stored.
type CellReject struct {
	Cell        string    `json:"cell,omitempty" doc:"Absent if the row itself is missing"`
	Element     string    `json:"element,omitempty"`
	Identifiers KeyValues `json:"identifiers,omitempty"`
	Reason      string    `json:"reason"`
	Value       string    `json:"value,omitempty" doc:"What the cell held"`
}

// Key is the element and its identifiers.
func (r CellReject) Key() string { return strings.TrimSpace(r.Element + " " + r.Identifiers.String()) }

func (r CellReject) String() string {
	parts := []string{r.Cell, r.Key(), r.Reason}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// KeyValues gives identifiers their values.
type KeyValues map[string]string

func (k KeyValues) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(k)) {
		pairs = append(pairs, name+"="+k[name])
	}
	return strings.Join(pairs, " ")
}
