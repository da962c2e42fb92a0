package elements

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/client"
)

// maxDirectElements is about where an aggregate for each column stops being the faster way, and is as many arguments as a function takes.
const maxDirectElements = 100

// likelyDirect reports whether each row is one set of identifiers as it was reported, for one period.
func (p *plan) likelyDirect() bool {
	spans := map[int]string{}
	for _, from := range p.sources {
		if span, has := spans[from.target]; has && span != from.span.label {
			return false
		}
		spans[from.target] = from.span.label
	}
	return !p.hasDictionaries() && len(p.elements) <= maxDirectElements &&
		!slices.ContainsFunc(p.elements, func(name string) bool { return len(p.catalog.latest(name).Identifiers) > len(p.By) })
}

// direct transposes in one pass, which spares a tall delivery the work on each of its keys.
// It returns no query if a cell turns out to have two values.
func (p *pivot) direct(ctx context.Context, columns []column) (string, error) {
	var names, selected []string
	for _, key := range p.By {
		selected = append(selected, fmt.Sprintf(`"#identifiers"::json->>%s AS %s`, literal(key), quote(key)))
	}
	rescaled := false
	for _, c := range columns {
		rescaled = rescaled || slices.ContainsFunc(c.Versions, func(v client.Element) bool { return scaleOf(v) != scaleOf(p.catalog.latest(c.Name)) })
		names, selected = append(names, quote(c.Name)), append(selected, quote(c.Name)+"::"+c.Type)
	}
	if _, err := p.conn.Exec(ctx, render("direct.sql", struct {
		Elements []string
		Segments string
		Rescaled bool
	}{p.elements, p.Segments, rescaled})); err != nil {
		return "", err
	}
	var crowded bool
	err := p.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_temp.direct WHERE "#values" > num_nonnulls(`+strings.Join(names, ", ")+`))`,
		pgx.QueryExecModeDescribeExec).Scan(&crowded)
	if err != nil || crowded {
		return "", err
	}
	return `SELECT period, period_start, period_end, ` + strings.Join(selected, ", ") + ` FROM pg_temp.direct
		JOIN (SELECT DISTINCT span AS "#span", period, period_start, period_end FROM pg_temp.sources) AS periods USING ("#span")`, nil
}
