package bulk

import (
	"slices"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
	"github.com/datacall/datacall/sqlexec/edits"
)

// BookedRow is what a rejected record would have added to the general ledger's measures.
type BookedRow struct {
	Table string `json:"table"`
	// Values are by column, for those of [Table.Booked] that the record fills. One that could not be read is nil.
	Values map[string]*string `json:"values"`
}

func (t *Table) bookedColumns(defined edits.Table) []string {
	totals := defined.Totals
	if totals == nil {
		return nil
	}
	return t.columnsIn(ident(defined.Period), ident(totals.Company), ident(totals.State),
		totals.WrittenPremium, totals.PaidLoss, totals.OutstandingLoss)
}

func (w *writer) bookedRows(r *spool.Record) (booked []BookedRow) {
	for index, text := range r.Rows() {
		t := &w.plan.Targets[index]
		if len(t.Table.Booked) == 0 {
			continue
		}
		fields := pgcopy.SplitFields(nil, text, len(t.Columns))
		row := BookedRow{Table: t.Table.Name, Values: map[string]*string{}}
		for _, name := range t.Table.Booked {
			row.Values[name] = nil
			place := slices.Index(t.Columns, name)
			if place < 0 || !t.Table.Column(name).Parsed {
				continue
			}
			if value, isNull := pgcopy.Unescape(fields[place]); !isNull {
				row.Values[name] = &value
			}
		}
		booked = append(booked, row)
	}
	return booked
}
