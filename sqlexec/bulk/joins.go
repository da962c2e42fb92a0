package bulk

import "slices"

// The planner knows little about temporary tables, and takes every probe of an
// index for a read from disk. These steer its joins.

const (
	// manyRows is where a join by nested loops, on a wrong estimate, would cost far more than any scan.
	manyRows = 2000
	// fewShare is the share of a table's rows, as one in so many, that are sooner found by index than by a scan.
	fewShare = 20
	// hashedBytes is about the largest table that a hash join keeps in the memory that loads have by default.
	hashedBytes = 200 << 20
	// inOrder is the correlation from which rows count as sorted.
	inOrder = 0.95
)

// analyze gathers statistics only on the columns that rows are matched by: those
// named, and the keys of table. On all of a wide row, it takes quadratic time.
func (s *session) analyze(temporary string, table *Table, named ...string) {
	for _, unique := range table.Uniques {
		named = append(named, unique.Columns...)
	}
	for _, reference := range table.References {
		named = append(named, reference.Columns...)
	}
	present := value[[]string](s,
		`SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = %s::regclass AND (attnum = 1 OR attname IN (%s)))`,
		literal(temporary), joined(append(named, ""), ", ", literal))
	s.exec(`ANALYZE %s (%s)`, temporary, list("", present))
}

// analyzeRows is for a stage, or for changes.
func (w *writer) analyzeRows(t *target, temporary string) {
	named := slices.Concat(t.Key, []string{"#known", t.Parent})
	for i := range t.Lookups {
		named = append(named, lookupHash(i))
	}
	if p := w.plan.Period; p != nil {
		named = slices.Concat(named, p.grouping(), []string{p.Column})
	}
	w.analyze(temporary, t.Table, named...)
}

// setting is one of the planner's.
type setting struct{ name, value string }

var withLoops = setting{"enable_nestloop", "on"}

// with runs steps under some settings, and puts back those that were in force.
func (s *session) with(steps func(), settings ...setting) {
	if len(settings) == 0 {
		steps()
		return
	}
	before := value[[]string](s, `SELECT ARRAY[%s]`, joined(settings, ", ", func(c setting) string {
		return "current_setting('" + c.name + "')"
	}))
	s.exec("%s", joined(settings, "; ", func(c setting) string { return "SET LOCAL " + c.name + " = " + c.value }))
	steps()
	for i, value := range before {
		s.exec(`SET LOCAL %s = %s`, settings[i].name, literal(value))
	}
}

// estimate is the number of rows that the planner expects of a table. It is 1,
// whatever the size, for wide rows that have never been analyzed.
func (s *session) estimate(table string) int64 {
	type node struct {
		Rows int64 `json:"Plan Rows"`
	}
	if plans := value[[]struct{ Plan node }](s, `EXPLAIN (FORMAT json) SELECT FROM %s`, table); len(plans) > 0 {
		return plans[0].Plan.Rows
	}
	return 0
}

// restrainLoops leaves nested loops to writes that are small, into tables whose size the planner knows.
func (w *writer) restrainLoops() {
	var staged int64
	blind := false
	for _, t := range w.targets {
		staged += t.stagedRows
		if !t.empty {
			t.estimatedRows = w.estimate(t.Table.SQL)
			blind = blind || t.estimatedRows <= 1
		}
	}
	if staged > manyRows || blind {
		w.exec(`SET LOCAL enable_nestloop = off`)
	}
}

// probes reports that a stage is best matched to its table row by row, through
// the index: it is small beside the table, or very large and both are in the key's
// order. A hash join would read all of the table, or write both to disk.
func (w *writer) probes(t *target) bool {
	key := t.Table.KeyAmong(t.Key)
	if t.stagedRows <= manyRows || key == nil || len(t.Lookups) > 0 || t.Adopt {
		return false
	}
	return t.stagedRows*fewShare < t.estimatedRows ||
		value[bool](&w.session, `SELECT coalesce(bool_and(abs(correlation) > %f), false) AND pg_relation_size(%[3]s) > %[5]d
		FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace, LATERAL (
			SELECT correlation FROM pg_stats WHERE (schemaname, tablename, attname) = (nspname, relname, %[2]s) OFFSET 0) AS stats
		WHERE pg_class.oid IN (%[3]s::regclass, %[4]s::regclass)`, inOrder, literal(key[0]), literal(t.stage), literal(t.Table.SQL),
			hashedBytes)
}

// byIndexIfFew runs steps that join a target's changes to its table and journal,
// and lets them go by index if the changes are few.
func (w *writer) byIndexIfFew(t *target, steps func()) {
	if t.stagedRows <= manyRows || t.changedRows*fewShare >= t.estimatedRows || !t.Table.IsUnique(t.Key) {
		steps()
		return
	}
	w.with(steps, withLoops, setting{"random_page_cost", "1"})
}
