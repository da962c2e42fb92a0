package bulk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Change is one row of a preview.
type Change struct {
	Table  string `json:"table"`
	Action string `json:"action" enum:"insert,update,delete"`
	Key    string `json:"key,omitempty"`
	// Fields has, of an update, only those that differ.
	Fields []FieldChange `json:"fields"`
}

// FieldChange is a value before and after. Nil is null, or no row.
type FieldChange struct {
	Name   string  `json:"name"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// previewedCharacters bounds each value of a preview.
const previewedCharacters = 200

// Preview returns the first changes of each kind to each table, before the write is kept or discarded.
func (w *Written) Preview(ctx context.Context, each int) ([]Change, error) {
	w.prepareReport(ctx)
	var changes []Change
	for _, t := range w.targets {
		sample := func(action, before, after, from string, names []string) {
			changes = append(changes, rows(&w.session, pgx.RowToStructByPos[Change], `SELECT %s, '%s', concat_ws(', ', %s),
					(SELECT coalesce(json_agg(json_build_object('name', name, 'before', left(before, %[4]d), 'after', left(after, %[4]d))), '[]')
					 FROM (VALUES %[5]s) AS field (name, before, after) WHERE before IS DISTINCT FROM after)
				FROM (%[6]s LIMIT %[7]d) AS s`, literal(t.Table.Name), action, strings.TrimPrefix(list("s.", t.Key)+", NULL", ", "), previewedCharacters,
				joined(names, ", ", func(name string) string {
					spell := strings.NewReplacer("{literal}", literal(name), "{column}", "s."+ident(name)+"::text")
					return "(" + literal(name) + ", " + spell.Replace(before) + ", " + spell.Replace(after) + ")"
				}), from, each)...)
		}
		changed := `SELECT * FROM %s AS s ORDER BY "#n"`
		sample("insert", "NULL::text", "{column}", fmt.Sprintf(changed, w.distinct(t, `NOT "#known"`)), t.written())
		sample("update", `s."#before" ->> {literal}`, "{column}", fmt.Sprintf(changed, w.distinct(t, `"#known" AND "#differs"`)), t.written())
		if len(t.gone) > 0 {
			sample("delete", "{column}", "NULL::text", t.allGone()+` ORDER BY "#row"`, t.Table.ColumnNames())
		}
	}
	return changes, w.err
}

// prepareReport makes the write again if it kept too little to say what it changed.
func (w *Written) prepareReport(ctx context.Context) {
	if w.ctx = ctx; !w.plan.Preview && (w.direct || slices.ContainsFunc(w.targets, func(t *target) bool { return t.journal == nil })) {
		w.restage()
	}
}

func (t *target) allGone() string {
	return joined(t.gone, " UNION ALL ", func(table string) string { return "TABLE " + table })
}

// Fingerprint is the same for two writes of the same records only if they made
// the same changes to the same rows.
func (w *Written) Fingerprint(ctx context.Context) (string, error) {
	w.prepareReport(ctx)
	parts := []string{fmt.Sprint(w.Applied, w.Unchanged, w.Rejected)}
	sum := func(text, from string) {
		parts = append(parts, value[string](&w.session, `SELECT count(*) || ':' || coalesce(sum(hashtextextended(%s, 0)), 0) FROM %s AS s`, text, from))
	}
	for _, t := range w.targets {
		sum(`concat("#n", "#before")`, w.standing(t.changes))
		if len(t.gone) > 0 {
			sum("ROW("+list("", t.Table.ColumnNames())+")::text", "("+t.allGone()+")")
		}
		parts = append(parts, t.result.Overlaps...)
	}
	return strings.Join(parts, " "), w.err
}
