package model

import "github.com/datacall/datacall/sqlexec/books"

// TotalsOptions say how a file of the general ledger's totals is loaded.
type TotalsOptions struct {
	Tolerance books.Tolerance `query:"tolerance" doc:"The difference that these totals allow, such as 1.00 or 0.1%; none by default"`
	Read      string          `query:"read" doc:"File and value settings as YAML or JSON, such as {decimal: comma}"`
}

// TotalsLoaded counts what became of a file's totals.
type TotalsLoaded struct {
	Added     int64    `json:"added"`
	Replaced  int64    `json:"replaced"`
	Unchanged int64    `json:"unchanged"`
	SHA256    string   `json:"sha256"`
	Ignored   []string `json:"ignored,omitempty" doc:"The file's other columns"`
}

// TotalsFilter selects totals. Each part that is empty selects all.
type TotalsFilter struct {
	Company   string          `query:"company"`
	State     string          `query:"state"`
	Line      string          `query:"line"`
	Period    string          `query:"period" doc:"Those within this year, quarter or month"`
	Measure   string          `query:"measure"`
	Tolerance books.Tolerance `query:"tolerance" doc:"In place of each total's own, for this check alone"`
}

// TotalsReport sets the general ledger's totals beside the store's figures.
type TotalsReport struct {
	books.Standing
	Totals          []books.Tie `json:"totals"`
	Uncovered       []books.Gap `json:"uncovered" doc:"What the store has records for, and the books no total"`
	UnplacedRejects int64       `json:"unplaced_rejects" doc:"Rejects that are in no reconciling item, since a value could not be read"`
}

// DifferenceAcceptance accepts the difference that a total has now.
type DifferenceAcceptance struct {
	Reason     string `json:"reason" maxLength:"2000" pattern:"^[^\\x00]*$"`
	Difference string `json:"difference,omitempty" maxLength:"64" doc:"Refuse unless the difference is still this"`
}
