package bulk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// The columns that temporary tables have beside a table's own start with "#".
// "#n" is the record's number, negated in a stage if its source rejected it.

// stagedColumn is a value of a row, under its name in the stage.
type stagedColumn struct {
	name string
	*Column
	// field is what a reject calls it, and siblings has all the values of its lookup, or else only itself.
	field    string
	siblings []string
}

func (t *target) staged() []stagedColumn {
	columns := each(t.Columns, func(name string) stagedColumn { return stagedColumn{name, t.Table.Column(name), name, []string{name}} })
	for i, lookup := range t.Lookups {
		columns = append(columns, stagedColumn{name: lookupHash(i), Column: &Column{BaseType: "uuid", Parsed: true}})
		for j, name := range lookup.Columns {
			columns = append(columns,
				stagedColumn{lookup.staged(i)[j], lookup.Table.Column(name), lookup.Table.Name + "." + name, lookup.staged(i)})
		}
	}
	return columns
}

func (c *Column) declaration() string { return c.BaseType + c.collated() }

func (c *Column) collated() string {
	if c.Collation == "" {
		return ""
	}
	return " COLLATE " + c.Collation
}

// stageRecords copies each target's rows into a temporary table. A value that
// Postgres has yet to check is staged as text, so the copy cannot fail on it.
func (w *writer) stageRecords() {
	w.rejects = temporary("rejects")
	w.exec(`CREATE TABLE %s ("#n" bigint PRIMARY KEY, key text, field text, reason text) ON COMMIT DROP`, w.rejects)
	for _, t := range w.targets {
		t.stage = temporary("stage")
		columns := t.staged()
		for i, c := range columns {
			if !c.Parsed {
				columns[i].Column = &Column{BaseType: "text"}
			}
		}
		w.exec(`CREATE TABLE %s ("#n" bigint, %s) ON COMMIT DROP`, t.stage, joined(columns, ", ", func(c stagedColumn) string {
			return ident(c.name) + " " + c.declaration()
		}))
		blocks, wantsRejects := &spool.Cursor{Spool: w.spool}, t.Prune || len(t.suppliedIDs()) > 0
		t.stagedRows = w.copyScreened(t.stage,
			&copyStream{Cursor: blocks, target: t.index, encoders: each(columns, stagedColumn.encoder), numbered: true,
				number: func(r *spool.Record) int64 {
					switch {
					case r.Marks&spool.Rejected != 0 && wantsRejects:
						return -r.Number
					case r.Marks&spool.Rejected != 0 || blocks.Next <= w.copied && w.directNumber(r) != 0:
						return 0
					}
					return r.Number
				}})
		w.analyzeRows(t, t.stage)
	}
	w.restrainLoops()
}

// accepted is the rows of a stage or of changes whose records have not been rejected.
func (w *writer) accepted(table string) string {
	if w.rejected == 0 {
		return `(SELECT * FROM ` + table + ` AS s WHERE "#n" > 0)`
	}
	return `(SELECT * FROM ` + table + ` AS s WHERE "#n" > 0 AND NOT EXISTS (SELECT FROM ` + w.rejects + ` AS r WHERE r."#n" = s."#n"))`
}

// reject rejects the records of the rows s that from yields. The reason is an expression.
func (w *writer) reject(t *target, fields []string, reason, from string, args ...any) int64 {
	return w.addRejects(`SELECT s."#n", %s, %s, %s FROM %s`, t.keyText(), literal(strings.Join(fields, ", ")), reason,
		fmt.Sprintf(from, args...))
}

// addRejects takes a query for each record's number, key, field and reason. A record's first refusal stands.
func (w *writer) addRejects(query string, args ...any) int64 {
	count := w.exec(`INSERT INTO %s %s ON CONFLICT DO NOTHING`, w.rejects, fmt.Sprintf(query, args...))
	w.rejected += count
	if count > 1 {
		w.exec(`ANALYZE %s ("#n")`, w.rejects)
	}
	return count
}

// keyText is the key of the row s, as a reject shows it.
func (t *target) keyText() string {
	var parts []string
	for _, name := range t.Key {
		if slices.Contains(t.Columns, name) {
			parts = append(parts, "s."+ident(name))
		}
	}
	return "concat_ws(', ', " + strings.Join(append(parts, "NULL"), ", ") + ")"
}

// checkTypes has Postgres read the values that were staged as text, and gives them their types.
func (w *writer) checkTypes(t *target) {
	var retyped []string
	for _, c := range t.staged() {
		if c.Parsed {
			continue
		}
		// An assignment, unlike a cast, cuts nothing short. A block that writes nothing uses up no savepoint.
		complaint, name := temporary("complaint"), ident(c.name)
		w.exec(`CREATE FUNCTION %s(text) RETURNS text LANGUAGE plpgsql STRICT AS %s`, complaint, literal(`BEGIN
			DECLARE typed `+c.Type+` := $1; BEGIN RETURN NULL; END;
			EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR syntax_error
			THEN RETURN SQLERRM; END`))
		bad, count := w.materialize("unreadable", `SELECT * FROM (SELECT value, %s(value) AS reason
			FROM (SELECT DISTINCT %s FROM %s) AS staged (value) OFFSET 0) AS tried WHERE reason IS NOT NULL`, complaint, name, t.stage)
		if count > 0 {
			w.reject(t, []string{c.field}, "bad.reason", `%s AS s JOIN %s AS bad ON bad.value = s.%s`, w.accepted(t.stage), bad, name)
			w.exec(`UPDATE %s SET %s WHERE %s IN (SELECT value FROM %s)`, t.stage,
				joined(c.siblings, ", ", func(name string) string { return ident(name) + " = NULL" }), name, bad)
		}
		w.exec(`DROP FUNCTION %s`, complaint)
		retyped = append(retyped, fmt.Sprintf("ALTER %s TYPE %s USING %[1]s::%[3]s", name, c.declaration(), c.BaseType))
	}
	if len(retyped) > 0 {
		w.exec(`ALTER TABLE %s %s`, t.stage, strings.Join(retyped, ", "))
		w.analyzeRows(t, t.stage)
	}
}
