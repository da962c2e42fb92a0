package deliveries

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// Export writes a delivery's table, or the summary named, in order of its keys.
func (s *Service) Export(ctx context.Context, by model.Caller, name, summary string, format tabular.Format, w io.Writer) error {
	if err := by.Need(model.Admin); err != nil {
		return err
	}
	conn, err := s.config.Ledger.LongPool().Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	view := records.View{Schema: s.config.Schema, Tables: []string{cmp.Or(summary, name)}, RowFilters: s.config.Loads.RowFilters()}
	// One snapshot, so that the gaps are those of the rows.
	return elements.Refusal(view.Read(ctx, conn.Conn(), func() error {
		d, err := readDelivery(ctx, conn, name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(d.Tables, func(table model.DeliveredTable) bool { return summary == "" || table.Name == summary })
		if i < 0 {
			return model.NotFound("the delivery %s has no summary %q", name, summary)
		}
		query := fmt.Sprint("cql.allRecords=1 sortBy period_start ", strings.Join(d.Tables[i].By, " "))
		return records.Selection{
			Schema: s.config.Schema, Table: d.Tables[i].Name, Query: query,
		}.Write(ctx, conn.Conn(), format, w, d.facts()...)
	}))
}

// facts go with an export, so that a workbook that is passed on still says what it leaves out.
func (d *builtDelivery) facts() []writers.Fact {
	facts := []writers.Fact{
		writers.TextFact("delivery", d.Name), writers.TextFact("built_at", d.BuiltAt.Format(time.RFC3339)),
		writers.BoolFact("complete", len(d.Gaps) == 0),
	}
	for i, gap := range d.Gaps {
		facts = append(facts, writers.TextFact(fmt.Sprint("gap_", i+1), gap))
	}
	for _, c := range d.Columns {
		if c.Unit != "" {
			facts = append(facts, writers.TextFact("unit_of_"+c.Name, c.Unit))
		}
	}
	return facts
}
