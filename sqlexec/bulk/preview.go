package bulk

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/changes"
)

// previewedCharacters bounds each value of a preview.
const previewedCharacters = 200

// sample says how to preview one kind of change.
type sample struct {
	action string
	// rows are the changed rows, order is the one that they came in, and columns are those to show.
	rows, order string
	columns     []string
	// before and after give the expression for a column's value in the row s.
	before, after func(column string) string
}

// Preview returns the largest changes of each kind to each table, before the write is kept or discarded.
func (p *Pending) Preview(ctx context.Context, limit int) (preview []changes.Change, err error) {
	err = p.readChanges(ctx, strconv.Itoa(limit), func(change changes.Change) error {
		for i := range change.Fields {
			abridge(&change.Fields[i])
		}
		preview = append(preview, change)
		return nil
	})
	return preview, err
}

// EachChange is [Pending.Preview] for every change, with no value cut short.
func (p *Pending) EachChange(ctx context.Context, take func(changes.Change) error) error {
	return p.readChanges(ctx, "ALL", take)
}

func (p *Pending) readChanges(ctx context.Context, limit string, take func(changes.Change) error) error {
	w := p.staged(ctx)
	null := func(string) string { return "NULL::text" }
	own := func(column string) string { return "s." + ident(column) + "::text" }
	earlier := func(column string) string { return `s."#before" ->> ` + literal(column) }
	for _, t := range w.targets {
		samples := []sample{
			{"insert", w.distinct(t, `NOT "#known"`), `"#n"`, t.written(), null, own},
			{"update", w.distinct(t, `"#known" AND "#differs"`), `"#n"`, t.written(), earlier, own},
		}
		if len(t.gone) > 0 {
			samples = append(samples, sample{"delete", "(" + t.allGone() + ")", `"#row"`, t.Table.ColumnNames(), own, null})
		}
		for _, s := range samples {
			if w.err == nil {
				w.err = w.readSample(t, s, limit, take)
			}
		}
	}
	return w.err
}

func (w *writer) readSample(t *target, s sample, limit string, take func(changes.Change) error) error {
	key := strings.TrimPrefix(list("s.", t.Key)+", NULL", ", ")
	fields := joined(s.columns, ", ", func(name string) string {
		return fmt.Sprintf("(%s, %s, %s)", literal(name), s.before(name), s.after(name))
	})
	query := fmt.Sprintf(`SELECT concat_ws(', ', %s), (
			SELECT coalesce(json_agg(json_build_object('name', name, 'before', before, 'after', after)), '[]')
			FROM (VALUES %s) AS field (name, before, after) WHERE before IS DISTINCT FROM after)
		FROM (SELECT * FROM %s AS s ORDER BY %s DESC, %s LIMIT %s) AS s`, key, fields, s.rows, s.size(t), s.order, limit)
	found, _ := w.conn.Query(w.ctx, query, pgx.QueryExecModeExec)
	defer found.Close()
	for found.Next() {
		change := changes.Change{Table: t.Table.Name, Action: s.action}
		if err := found.Scan(&change.Key, &change.Fields); err != nil {
			return err
		}
		if err := take(change); err != nil {
			return err
		}
	}
	return found.Err()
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

var (
	// amountTypes hold amounts. An integer is as often a code, so only a change to one counts.
	amountTypes = []string{"numeric", "real", "double precision"}
	numberTypes = append([]string{"smallint", "integer", "bigint"}, amountTypes...)
)

// size is an expression for the largest amount by which a row's change moves one of its numbers.
func (s sample) size(t *target) string {
	types := amountTypes
	if s.action == "update" {
		types = numberTypes
	}
	sizes := []string{"0::numeric"}
	for _, column := range t.Table.Columns {
		baseType, _, _ := strings.Cut(column.BaseType, "(")
		isNumber := slices.Contains(types, baseType) && !strings.HasSuffix(column.BaseType, "[]")
		if isNumber && slices.Contains(s.columns, column.Name) && !slices.Contains(t.Key, column.Name) {
			before := "coalesce((" + s.before(column.Name) + ")::numeric, 0)"
			after := "coalesce((" + s.after(column.Name) + ")::numeric, 0)"
			sizes = append(sizes, "abs("+after+" - "+before+")")
		}
	}
	return "greatest(" + strings.Join(sizes, ", ") + ")"
}

// abridge cuts long values down to the part where they begin to differ.
func abridge(field *changes.FieldChange) {
	const leadIn = 40
	start := 0
	if field.Before != nil && field.After != nil {
		before, after := []rune(*field.Before), []rune(*field.After)
		same := 0
		for same < min(len(before), len(after)) && before[same] == after[same] {
			same++
		}
		if same > previewedCharacters-leadIn {
			start = same - leadIn
		}
	}
	field.Before, field.After = excerpt(field.Before, start), excerpt(field.After, start)
}

func excerpt(value *string, start int) *string {
	if value == nil {
		return nil
	}
	characters := []rune(*value)
	end := min(len(characters), start+previewedCharacters)
	text := string(characters[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(characters) {
		text += "…"
	}
	return &text
}
