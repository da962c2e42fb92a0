package messages

import "time"

// Manifest describes one run's result. Its digest is that of its bytes as sent,
// and covers every page through the page digests.
type Manifest struct {
	Schema  Schema `json:"schema"`
	Org     string `json:"org"`
	CallID  string `json:"id"`
	Version int    `json:"version"`
	Run     int    `json:"run"`
	// Approval is the [Call.ApprovalDigest] of what ran.
	Approval   Digest `json:"approval"`
	HDSVersion string `json:"hds_version"`
	// Packs has the version of each pack whose tables or rules were used, by name.
	Packs      map[string]string `json:"packs,omitempty"`
	SnapshotAt time.Time         `json:"snapshot_at"`
	Omissions
	Coverage
	// SmallCells is set if any row was under the carrier's minimum cell size.
	SmallCells *SmallCells `json:"small_cells,omitempty"`
	Sets       []ResultSet `json:"sets"`
}

// SmallCells says what a carrier's minimum cell size found.
type SmallCells struct {
	Minimum int `json:"minimum"`
	Rows    int `json:"rows"`
	// Suppressed is false if the rows were held for a person, and then sent.
	Suppressed bool `json:"suppressed"`
}

// Omissions count what a result leaves out. They go wherever its figures go.
type Omissions struct {
	// Excluded counts source records that were at fault or that a person chose
	// to leave out, and result rows too large for a page.
	Excluded int `json:"excluded"`
	// Suppressed counts the figures that were blanked, or in a manifest of the first release the rows dropped, under
	// the carrier's minimum cell size.
	Suppressed int `json:"suppressed"`
	// Rejected counts records that never reached the tables that were read.
	Rejected int `json:"rejected"`
}

// Partial reports whether anything was left out.
func (o Omissions) Partial() bool { return o != Omissions{} }

// ResultSet is the output of one query. An empty one has columns and no pages.
type ResultSet struct {
	ResultSpec
	Columns []Column   `json:"columns"`
	Rows    int64      `json:"rows"`
	Pages   []PageInfo `json:"pages"`
	// Suppression is absent unless some of the set's figures were blanked.
	Suppression Suppression `json:"suppression,omitzero"`
}

// Suppression says what a result set lacks because of the carrier's minimum cell size.
type Suppression struct {
	// Figures counts those that were blanked, in so many Rows.
	Figures int `json:"figures"`
	Rows    int `json:"rows"`
	// Columns are those in which a null may be a blanked figure.
	Columns []string `json:"columns"`
	// Remainder means that the last row is not the pattern's: it has the sums of the blanked figures.
	Remainder bool `json:"remainder"`
}

// Column is a result column, with its type as Postgres's format_type names it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// PageInfo identifies a page. Pages are numbered from 1 across all sets, in order.
type PageInfo struct {
	Rows   int    `json:"rows"`
	SHA256 Digest `json:"sha256"`
}
