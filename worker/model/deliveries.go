package model

import (
	"time"
)

// Delivery describes tables that were built from collected values.
type Delivery struct {
	Name       string    `json:"name"`
	Definition string    `json:"definition" doc:"The YAML that it was built from"`
	BuiltBy    string    `json:"built_by"`
	BuiltAt    time.Time `json:"built_at"`
	Stale      bool      `json:"stale" doc:"Answers have come, been replaced or been dropped since"`
	Run        int64     `json:"run" doc:"Its place in the history of loads"`
	OutdatedBy int64     `json:"outdated_by,omitempty" doc:"The run whose reject makes calls wait, since an answer came after the build"`
	// Tables has the delivery's own table first, then its summaries.
	Tables  []DeliveredTable  `json:"tables"`
	Columns []DeliveredColumn `json:"columns"`
	Gaps    []string          `json:"gaps" doc:"What the figures leave out"`
	Notes   []string          `json:"notes" doc:"Columns that were left out or are empty, and those that a rebuild added"`
}

// DeliveredTable is a table of the base schema.
type DeliveredTable struct {
	Name string   `json:"name"`
	By   []string `json:"by"`
	Rows int64    `json:"rows"`
}

// DeliveredColumn is the lineage of an element's or a formula's column.
type DeliveredColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Unit string `json:"unit,omitempty"`
	// Combine and OverTime are the rules that were applied.
	Combine  Combination `json:"combine,omitempty"`
	OverTime Combination `json:"over_time,omitempty"`
	// Versions are those whose values, or whose formula, the column has.
	Versions []Element `json:"versions"`
	Inputs   []string  `json:"inputs,omitempty" doc:"The columns that its formula reads, through any other formulas"`
}

// DeliveryList is deliveries by name, without their columns.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
}

// Lineage says where a column's values came from.
type Lineage struct {
	Delivery string `json:"delivery"`
	// Columns has the column that was asked about, then its inputs.
	Columns []DeliveredColumn `json:"columns"`
	Origins []Origin          `json:"origins"`
	More    bool              `json:"more" doc:"There are more origins than are listed"`
	Gaps    []string          `json:"gaps"`
}

// Origin is a collected value, as it was reported.
type Origin struct {
	Element     string    `json:"element"`
	Version     int       `json:"version"`
	Period      string    `json:"period"`
	Identifiers KeyValues `json:"identifiers"`
	Value       string    `json:"value"`
	Unit        string    `json:"unit,omitempty"`
	Superseded  bool      `json:"superseded" doc:"A later period's value was taken in its place"`
	Recipient   string    `json:"recipient"`
	File        string    `json:"file"`
	Cell        string    `json:"cell"`
	CollectedAt time.Time `json:"collected_at"`
}
