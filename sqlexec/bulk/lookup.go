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

// staged names the columns of a stage that hold the values of a target's lookup.
func (l *Lookup) staged(index int) []string {
	names := make([]string, len(l.Columns))
	for i := range names {
		names[i] = fmt.Sprint(lookupHash(index), "_", i)
	}
	return names
}

func lookupHash(lookup int) string { return fmt.Sprint("#lookup", lookup) }

// resolveLookups makes a stage into a query that has ids in place of the lookups' values.
func (w *writer) resolveLookups(t *target) {
	if len(t.Lookups) == 0 {
		return
	}
	selected := append([]string{`s."#n"`}, each(t.Columns, func(name string) string { return "s." + ident(name) })...)
	var joins []string
	for i, planned := range t.Lookups {
		l, hash := &lookup{Lookup: planned, target: t}, "s."+ident(lookupHash(i))
		values, failed := w.insertValues(l, i)
		found, _ := w.materialize("found", `SELECT "#hash", final_id::%s FROM %s AS v JOIN %s ON incoming_id = v.%s`,
			t.Table.Column(l.Column).BaseType, values, l.ids, ident(l.ID))
		// With a key, the join is left out of the queries that do not need its ids.
		w.exec(`ALTER TABLE %s ADD PRIMARY KEY ("#hash"); ANALYZE %[1]s`, found)
		if w.rejected > 0 || value[bool](&w.session, `SELECT EXISTS (TABLE %s)`, failed) {
			w.reject(t, []string{l.Column}, "coalesce(f.reason, "+literal("has a value that "+l.Table.Name+" cannot hold")+")",
				`%s AS s LEFT JOIN %s AS f ON f."#hash" = %s WHERE %[3]s IS NOT NULL AND NOT EXISTS (SELECT FROM %s WHERE "#hash" = %[3]s)`,
				w.accepted(t.stage), failed, hash, found)
		}
		selected = append(selected, fmt.Sprintf("l%d.final_id AS %s", i, ident(l.Column)))
		joins = append(joins, fmt.Sprintf(`LEFT JOIN %s AS l%d ON l%[2]d."#hash" = %s`, found, i, hash))
		w.lookups = append(w.lookups, l)
	}
	t.stage = fmt.Sprintf(`(SELECT %s FROM %s AS s %s)`, strings.Join(selected, ", "), t.stage, strings.Join(joins, " "))
	if t.Mode == Agree {
		t.stage, _ = w.materialize("stage", `SELECT * FROM %s AS s`, t.stage) // It will be updated.
		w.analyzeRows(t, t.stage)
	}
}

// insertValues finds or inserts each distinct value. It returns the table of
// those values, and that of the ones which were refused, with the reasons.
func (w *writer) insertValues(l *lookup, index int) (values, failed string) {
	staged := l.staged(index)
	idType, _, _ := strings.Cut(l.Table.Column(l.ID).BaseType, "(")
	// A record that was refused for another column still brings the values for those that follow it.
	// Thirty-two digits are a number, text and uuid alike.
	values, count := w.materialize("values", `SELECT *, lpad("#n"::text, 32, '0')::%s AS %s FROM (
			SELECT row_number() OVER (ORDER BY "#n") AS "#n", "#hash", %s FROM (
				SELECT DISTINCT ON (%[4]s) "#n", %[4]s AS "#hash", %[5]s FROM %[6]s WHERE "#n" > 0 AND num_nonnulls(%[5]s) > 0
				ORDER BY %[4]s, "#n"
			) AS firsts) AS numbered`, idType, ident(l.ID), renamed(staged, l.Columns), ident(lookupHash(index)), list("", staged),
		l.target.stage)
	failed = temporary("failed")
	w.exec(`CREATE TABLE %s ("#hash" uuid, reason text) ON COMMIT DROP`, failed)
	fail := func(condition, reason string) {
		w.exec(`WITH bad AS (DELETE FROM %s WHERE %s RETURNING "#hash") INSERT INTO %s SELECT *, %s FROM bad`, values, condition, failed,
			literal(reason))
	}
	for _, check := range l.Table.Checks {
		if !l.Table.Triggers && containsAll(l.Columns, check.Columns) {
			// If this fails, the trial below finds the values.
			_ = w.try(true, func() { fail("NOT ("+check.Expression+")", "fails the check "+check.Name) })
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
			source := temporary("source")
			w.exec(`CREATE VIEW %s AS SELECT %s, %s FROM %s WHERE %s`, source, ident(l.ID), list("", l.Columns), values, condition)
			w.exec(`INSERT INTO %s SELECT * FROM %s.insert_with_id(%s, %s, %s, NULL::%s); DROP VIEW %s`,
				l.ids, ident(w.plan.Schemas.Patterns), literal(l.Table.SQL), literal(l.ID), literal(source), idType, source)
		},
		prepare: func() { w.exec(`CREATE INDEX ON %s ("#n")`, values) },
		fail:    func(number int64, fault *pgconn.PgError) { fail(fmt.Sprint(`"#n" = `, number), fault.Message) },
	})
	return values, failed
}

func renamed(from, to []string) string {
	pairs := make([]string, len(from))
	for i := range from {
		pairs[i] = ident(from[i]) + " AS " + ident(to[i])
	}
	return strings.Join(pairs, ", ")
}

// dropUnusedLookups takes back the new values that only rejected records had, and counts the rest.
func (w *writer) dropUnusedLookups() {
	for _, l := range w.lookups {
		result := TableResult{Table: l.Table.Name, Lookup: true}
		result.Inserted = value[int64](&w.session, `SELECT count(DISTINCT final_id) FROM %s WHERE inserted`, l.ids)
		if w.rejected > 0 {
			var unused string
			for _, user := range w.lookups {
				if user.Table.SQL == l.Table.SQL {
					unused += fmt.Sprintf(` AND NOT EXISTS (SELECT FROM %s AS s WHERE s.%s = t.%s)`, w.accepted(user.target.stage),
						ident(user.Column), ident(user.ID))
				}
			}
			result.Inserted -= w.exec(`DELETE FROM %s AS t WHERE %s IN (SELECT final_id FROM %s WHERE inserted)%s`, l.Table.SQL,
				ident(l.ID), l.ids, unused)
		}
		if i := slices.IndexFunc(w.result.Tables, func(r TableResult) bool { return r.Lookup && r.Table == result.Table }); i >= 0 {
			w.result.Tables[i].Inserted += result.Inserted
		} else {
			w.result.Tables = append(w.result.Tables, result)
		}
	}
}
