package bulk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// lookup is a [Lookup] whose values have their ids.
type lookup struct {
	Lookup
	target *target
	// ids has insert_with_id's answer.
	ids string
}

func lookupColumn(lookup, column int) string { return fmt.Sprintf("#lookup%d_%d", lookup, column) }

// resolveLookups replaces a stage with one that has ids in place of the lookups' values.
func (w *Written) resolveLookups(t *target) {
	if len(t.Lookups) == 0 {
		return
	}
	selected := append([]string{`s."#n"`}, each(t.Columns, func(name string) string { return "s." + ident(name) })...)
	var joins []string
	for i, planned := range t.Lookups {
		l, alias := &lookup{Lookup: planned, target: t}, fmt.Sprint("l", i)
		staged := make([]string, len(l.Columns))
		for j := range staged {
			staged[j] = lookupColumn(i, j)
		}
		// Text with nulls and separators spelled out is one value that can be hashed, and takes nulls as equal.
		spelled := "ROW(" + list("s.", staged) + `)::text COLLATE "C"`
		values := w.insertValues(l, staged, spelled)
		selected = append(selected, fmt.Sprintf("%s.final_id::%s AS %s", alias, t.Table.Column(l.Column).BaseType, ident(l.Column)))
		found, _ := w.materialize("found", `SELECT v."#spelled", final_id FROM %s AS v JOIN %s ON incoming_id = v.%s`, values, l.ids, ident(l.ID))
		w.exec(`ANALYZE %s`, found)
		joins = append(joins, fmt.Sprintf(`LEFT JOIN %s AS %s ON %[2]s."#spelled" = %s`, found, alias, spelled))
		w.lookups = append(w.lookups, l)
	}
	t.stage, _ = w.materialize("stage", `SELECT %s FROM %s AS s %s`, strings.Join(selected, ", "), t.stage, strings.Join(joins, " "))
	w.exec(`ANALYZE %s`, t.stage)
}

// insertValues finds or inserts each distinct value, and rejects the records of
// any that the table refuses. It returns the table of those values.
func (w *Written) insertValues(l *lookup, staged []string, spelled string) (values string) {
	t, idType := l.target, l.Table.Column(l.ID).BaseType
	idType, _, _ = strings.Cut(idType, "(")
	// Thirty-two digits are a valid number, text and uuid alike.
	values, count := w.materialize("values", `SELECT "#n", lpad("#n"::text, 32, '0')::%s AS %s, %s, %s AS "#spelled"
		FROM (SELECT row_number() OVER (ORDER BY min("#n")) AS "#n", %s FROM %s AS s WHERE num_nonnulls(%[5]s) > 0 GROUP BY %[5]s) AS s`,
		idType, ident(l.ID), renamed(staged, l.Columns), spelled, list("", staged), w.standing(t.stage))
	failed := temporary("failed")
	w.exec(`CREATE TABLE %s ("#spelled" text COLLATE "C", reason text) ON COMMIT DROP`, failed)
	fail := func(condition, reason string) {
		w.exec(`WITH bad AS (DELETE FROM %s WHERE %s RETURNING "#spelled") INSERT INTO %s SELECT *, %s FROM bad`, values, condition, failed, literal(reason))
	}
	for _, check := range l.Table.Checks {
		if !l.Table.Triggers && containsAll(l.Columns, check.Columns) {
			w.try(true, func() { fail("NOT ("+check.Expression+")", "fails the check "+check.Name) })
		}
	}
	for _, name := range l.Columns {
		if l.Table.Needs(l.Table.Column(name)) {
			fail(ident(name)+" IS NULL", "lacks its "+name)
		}
	}
	l.ids = temporary("ids")
	w.exec(`CREATE TABLE %s (incoming_id %s, final_id %[2]s, inserted boolean) ON COMMIT DROP`, l.ids, idType)
	w.isolate(trial{
		last: count,
		run: func(condition string) {
			source, _ := w.materialize("source", `SELECT %s, %s FROM %s WHERE %s`, ident(l.ID), list("", l.Columns), values, condition)
			w.exec(`INSERT INTO %s SELECT * FROM %s.insert_with_id(%s, %s, %s, NULL::%s)`,
				l.ids, ident(w.plan.Schemas.Patterns), literal(l.Table.SQL), literal(l.ID), literal(source), idType)
			w.exec(`DROP TABLE %s`, source)
		},
		prepare: func() { w.exec(`CREATE INDEX ON %s ("#n")`, values) },
		fail:    func(number int64, fault *pgconn.PgError) { fail(fmt.Sprint(`"#n" = `, number), fault.Message) },
	})
	if value[bool](&w.session, `SELECT EXISTS (TABLE %s)`, failed) {
		w.refuse(t, []string{l.Column}, "f.reason", `%s AS s JOIN %s AS f ON f."#spelled" = %s`, w.standing(t.stage), failed, spelled)
	}
	return values
}

func renamed(from, to []string) string {
	pairs := make([]string, len(from))
	for i := range from {
		pairs[i] = ident(from[i]) + " AS " + ident(to[i])
	}
	return strings.Join(pairs, ", ")
}

// settleLookups takes back the new values that only rejected records had, and counts the rest.
func (w *Written) settleLookups() {
	for _, l := range w.lookups {
		result := TableResult{Table: l.Table.Name, Lookup: true}
		result.Inserted = value[int64](&w.session, `SELECT count(DISTINCT final_id) FROM %s WHERE inserted`, l.ids)
		if w.refused > 0 {
			var unused string
			for _, user := range w.lookups {
				if user.Table.SQL == l.Table.SQL {
					unused += fmt.Sprintf(` AND NOT EXISTS (SELECT FROM %s AS s WHERE s.%s = t.%s)`, w.standing(user.target.stage), ident(user.Column), ident(user.ID))
				}
			}
			result.Inserted -= w.exec(`DELETE FROM %s AS t WHERE %s IN (SELECT final_id FROM %s WHERE inserted)%s`, l.Table.SQL, ident(l.ID), l.ids, unused)
		}
		if i := slices.IndexFunc(w.Tables, func(r TableResult) bool { return r.Lookup && r.Table == result.Table }); i >= 0 {
			w.Tables[i].Inserted += result.Inserted
		} else {
			w.Tables = append(w.Tables, result)
		}
	}
}
