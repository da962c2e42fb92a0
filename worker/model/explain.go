package model

import "github.com/datacall/datacall/messages"

// EntryExplain is the entry of a trail for a look at the records behind a figure.
const EntryExplain messages.Action = "explain"

// ExplainQuery names one figure of a result.
type ExplainQuery struct {
	Target
	Listing
	Column string   `query:"column" required:"true"`
	At     []string `query:"at,explode" maxItems:"100" doc:"KEY=VALUE, as many as it takes to name one row. An empty value is null"`
	Set    int      `query:"set" minimum:"0" doc:"The result set, from 1; needed only if several have the figure"`
}

// ExplainMethod is how a figure comes of its records.
type ExplainMethod string

// The methods.
const (
	// BySum gives each record a contribution.
	BySum ExplainMethod = "sum"
	// ByDistinctCount gives each record what it is counted as.
	ByDistinctCount ExplainMethod = "distinct_count"
	// ByRatio gives each record its contributions to the numerator and the denominator.
	ByRatio ExplainMethod = "ratio"
	// ByRecords only lists the records of the figure's row.
	ByRecords ExplainMethod = "records"
	// ByTables is for a result with no explain query, of which only the tables, columns and loads are known.
	ByTables ExplainMethod = "tables"
)

// ExplainVerdict says whether the records give the figure.
type ExplainVerdict string

// The verdicts.
const (
	Agrees ExplainVerdict = "agrees"
	// Differs has its cause in [Explanation.Data]: if that is unchanged, the explain query is wrong.
	Differs ExplainVerdict = "differs"
	// Unchecked is for a figure that is blanked, or that its records do not add up to by its nature.
	Unchecked ExplainVerdict = "unchecked"
)

// DataSince is what has become of a result's tables.
type DataSince string

// What may have become of them.
const (
	DataUnchanged DataSince = "unchanged"
	DataMoved     DataSince = "moved"
	DataUnknown   DataSince = "unknown"
)

// Explanation sums up the records behind a figure.
type Explanation struct {
	CallID  string          `json:"id"`
	Version int             `json:"version"`
	Run     int             `json:"run"`
	Digest  messages.Digest `json:"result_digest"`
	Set     int             `json:"set"`
	Row     int64           `json:"row"`
	Column  string          `json:"column"`
	At      RowKey          `json:"at"`
	Figure  string          `json:"figure" doc:"As the result has it; empty for null"`
	// Omissions are the result's. A record that it left out contributes nothing.
	Omissions messages.Omissions `json:"omissions"`

	Method  ExplainMethod  `json:"method" enum:"sum,distinct_count,ratio,records,tables"`
	Verdict ExplainVerdict `json:"verdict" enum:"agrees,differs,unchecked"`
	Data    DataSince      `json:"data" enum:"unchanged,moved,unknown" doc:"Its tables and their rules, since the result was made"`
	Finding string         `json:"finding" doc:"The verdict in words"`
	Checks  []FigureCheck  `json:"checks,omitempty"`

	Records      int64        `json:"records"`
	Total        string       `json:"total,omitempty" doc:"The exact sum of the contributions"`
	KeysWithheld bool         `json:"keys_withheld,omitempty" doc:"Some keys are not shown, since that needs the admin role"`
	Loads        []LoadTotal  `json:"loads,omitempty" doc:"Totals by load and file, largest first"`
	Read         []TableBasis `json:"read,omitempty" doc:"For a result with no explain query"`
}

// FigureCheck sets a figure beside what its records give.
type FigureCheck struct {
	Column    string `json:"column"`
	Figure    string `json:"figure"`
	Explained string `json:"explained"`
	Agrees    bool   `json:"agrees" doc:"They are equal, but for the figure's rounding"`
}

// LoadTotal adds up the records that came in one file of one load.
type LoadTotal struct {
	Load         int64  `json:"load,omitempty" doc:"Absent for the records that no load is known to have written"`
	File         string `json:"file,omitempty"`
	SHA256       string `json:"sha256,omitempty"`
	Records      int64  `json:"records"`
	Contribution string `json:"contribution,omitempty"`
	Changed      bool   `json:"changed,omitempty" doc:"Plain SQL has changed these records since, so they have no lines"`
	Later        bool   `json:"later,omitempty" doc:"The load came after the result"`
}

// TableBasis is what a result read of one table.
type TableBasis struct {
	TableLoads
	Columns []string `json:"columns" doc:"As far as parsing its pattern shows"`
}
