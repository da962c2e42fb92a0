package deliveries

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// maxDirectElements is about where an aggregate for each column stops being the faster way, and is as many arguments as a function takes.
const maxDirectElements = 100

// direct transposes first, and then combines whole rows, which spares a tall delivery the work on each of its keys.
// It serves where every element has the rules for that, so that only two values for the same identifiers and period can clash.
type direct struct {
	*pivot
	Values []column
	// Rescaled means that some value is in another unit, Aligned that a period is made of shorter ones,
	// Combined that a row may have several sets of identifiers, and LookedUp that they go through dictionaries.
	Rescaled, Aligned, Combined, LookedUp bool
}

// planDirect returns nil if the delivery needs the general way.
func (p *pivot) planDirect(columns []column) *direct {
	d := &direct{pivot: p, Values: columns, Combined: p.hasDictionaries(), LookedUp: p.hasDictionaries()}
	spans := slices.CompactFunc(slices.SortedFunc(slices.Values(p.sources), func(a, b source) int {
		return a.span.Start.Compare(b.span.Start)
	}),
		func(a, b source) bool { return a.span.Label == b.span.Label })
	for i := 1; i < len(spans); i++ {
		if spans[i-1].span.Overlaps(spans[i].span) {
			return nil
		}
		d.Aligned = d.Aligned || spans[i-1].target == spans[i].target
	}
	for _, c := range columns {
		latest := p.catalog.Latest(c.Name)
		d.Combined = d.Combined || len(latest.Identifiers) > len(p.By)
		d.Rescaled = d.Rescaled || slices.ContainsFunc(c.Versions, func(v model.Element) bool {
			return elements.ScaleOf(v) != elements.ScaleOf(latest)
		})
	}
	lacksRule := func(c column) bool { return d.Aligned && c.OverTime == "" || d.Combined && c.Combine == "" }
	if len(columns) > maxDirectElements || slices.ContainsFunc(columns, lacksRule) || d.Aligned && len(p.translatedIdentifiers()) > 0 {
		return nil
	}
	return d
}

// run returns the query for the rows, or none if a cell turns out to have two values.
func (d *direct) run(ctx context.Context) (string, error) {
	if _, err := d.conn.Exec(ctx, render("direct.sql", d)); err != nil {
		return "", err
	}
	var crowded bool
	if err := d.conn.QueryRow(ctx, render("direct_crowded.sql", d), pgx.QueryExecModeDescribeExec).Scan(&crowded); err != nil || crowded {
		return "", err
	}
	if d.LookedUp {
		if err := d.findKeys(ctx, `SELECT "#identifiers" AS identifiers FROM pg_temp.direct`); err != nil {
			return "", err
		}
	}
	return render("direct_rows.sql", d), nil
}
