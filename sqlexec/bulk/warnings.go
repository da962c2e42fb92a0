package bulk

import (
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// listedWarnings bounds [Result.Warnings].
const listedWarnings = 1000

// Warning is a record that went in, though it breaks a warning edit.
type Warning struct {
	Line  int64  `json:"line"`
	Key   string `json:"key"`
	Table string `json:"table"`
	Edit  string `json:"edit"`
}

// WarnedEdit counts the records that went in, though they break one warning edit.
type WarnedEdit struct {
	Table   string `json:"table"`
	Edit    string `json:"edit"`
	Wording string `json:"wording"`
	Records int64  `json:"records"`
}

// listWarnings comes last, since a record that has been rejected is not warned of.
func (w *writer) listWarnings() {
	if w.findings == "" {
		return
	}
	type finding struct {
		Number int64
		Edit   int
		Key    string
	}
	standing := w.accepted(w.findings)
	w.result.Warned = value[int64](&w.session, `SELECT count(DISTINCT "#n") FROM %s AS s`, standing)
	if w.result.Warned == 0 {
		return
	}
	counted := func(row pgx.CollectableRow) (WarnedEdit, error) {
		var number int
		var records int64
		err := row.Scan(&number, &records)
		edit := w.edits[number]
		return WarnedEdit{Table: edit.table.Name, Edit: edit.ID, Wording: edit.Wording, Records: records}, err
	}
	w.result.WarnedEdits = rows(&w.session, counted, `SELECT edit, count(DISTINCT "#n") FROM %s AS s GROUP BY edit ORDER BY edit`, standing)
	first := rows(&w.session, pgx.RowToStructByPos[finding], `SELECT "#n", edit, key FROM %s AS s ORDER BY 1, 2 LIMIT %d`, standing, listedWarnings)
	lines := w.linesOf(each(first, func(f finding) int64 { return f.Number }))
	for i, line := range lines {
		edit := w.edits[first[i].Edit]
		w.result.Warnings = append(w.result.Warnings, Warning{Line: line, Key: first[i].Key, Table: edit.table.Name, Edit: edit.ID})
	}
}

// linesOf gives the lines of records whose numbers are in order. It reads only the blocks that have them.
func (w *writer) linesOf(records []int64) (lines []int64) {
	blocks := spool.Cursor{Spool: w.spool}
	for len(lines) < len(records) && w.err == nil {
		blocks.Next = w.spool.BlockOf(records[len(lines)])
		b, err := blocks.Read()
		if err != nil {
			w.err = fmt.Errorf("read the records again: %w", err)
		}
		for r := range b.Records() {
			for len(lines) < len(records) && records[len(lines)] == r.Number {
				lines = append(lines, int64(r.Line))
			}
		}
	}
	return lines
}
