package bulk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/changes"
)

// previewedCharacters bounds each value of a preview.
const previewedCharacters = 200

// sample says how to preview one kind of change.
type sample struct {
	action string
	// rows is a query for the changed rows, and columns are those to show.
	rows    string
	columns []string
	// before and after give the expression for a column's value in the row s.
	before, after func(column string) string
}

// Preview returns the first changes of each kind to each table, before the write is kept or discarded.
func (p *Pending) Preview(ctx context.Context, limit int) ([]changes.Change, error) {
	w := p.staged(ctx)
	null := func(string) string { return "NULL::text" }
	own := func(column string) string { return "s." + ident(column) + "::text" }
	earlier := func(column string) string { return `s."#before" ->> ` + literal(column) }
	var preview []changes.Change
	for _, t := range w.targets {
		changed := func(condition string) string {
			return `SELECT * FROM ` + w.distinct(t, condition) + ` AS s ORDER BY "#n"`
		}
		samples := []sample{
			{"insert", changed(`NOT "#known"`), t.written(), null, own},
			{"update", changed(`"#known" AND "#differs"`), t.written(), earlier, own},
		}
		if len(t.gone) > 0 {
			samples = append(samples, sample{"delete", t.allGone() + ` ORDER BY "#row"`, t.Table.ColumnNames(), own, null})
		}
		for _, s := range samples {
			preview = append(preview, w.readSample(t, s, limit)...)
		}
	}
	return preview, w.err
}

func (w *writer) readSample(t *target, s sample, limit int) []changes.Change {
	key := strings.TrimPrefix(list("s.", t.Key)+", NULL", ", ")
	fields := joined(s.columns, ", ", func(name string) string {
		return fmt.Sprintf("(%s, %s, %s)", literal(name), s.before(name), s.after(name))
	})
	return rows(&w.session, pgx.RowToStructByPos[changes.Change], `SELECT %s, '%s', concat_ws(', ', %s), (
			SELECT coalesce(json_agg(json_build_object('name', name, 'before', left(before, %[4]d), 'after', left(after, %[4]d))), '[]')
			FROM (VALUES %[5]s) AS field (name, before, after) WHERE before IS DISTINCT FROM after)
		FROM (%[6]s LIMIT %[7]d) AS s`, literal(t.Table.Name), s.action, key, previewedCharacters, fields, s.rows, limit)
}

// staged returns a writer that knows each change. A write that took a short cut is made again for that.
func (p *Pending) staged(ctx context.Context) *writer {
	w := p.resume(ctx)
	lacksImages := slices.ContainsFunc(w.targets, func(t *target) bool { return t.journal == nil })
	if !w.plan.Preview && (w.direct || lacksImages) {
		w.restage()
		p.Result = w.result
	}
	return w
}

func (t *target) allGone() string {
	return joined(t.gone, " UNION ALL ", func(table string) string { return "TABLE " + table })
}

// Fingerprint is the same for two writes of the same records only if they made
// the same changes to the same rows. It is stored, so its form cannot change.
func (p *Pending) Fingerprint(ctx context.Context) (string, error) {
	w := p.staged(ctx)
	parts := []string{fmt.Sprint(p.Applied, p.Unchanged, p.Rejected)}
	sum := func(text, from string) string {
		return value[string](&w.session, `SELECT count(*) || ':' || coalesce(sum(hashtextextended(%s, 0)), 0) FROM %s AS s`, text, from)
	}
	for _, t := range w.targets {
		parts = append(parts, sum(`concat("#n", "#before")`, w.accepted(t.changes)))
		if len(t.gone) > 0 {
			parts = append(parts, sum("ROW("+list("", t.Table.ColumnNames())+")::text", "("+t.allGone()+")"))
		}
		parts = append(parts, t.result.Overlaps...)
	}
	return strings.Join(parts, " "), w.err
}
