package bulk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
)

// Journaled is a table that a run wrote to.
type Journaled struct {
	Table   *Table
	Journal Journal
	// Common is set for a table that other writers add to in mode [Agree]. Its
	// new rows stay if others refer to them; in any other table that is a refusal.
	Common bool
}

// undoing is a [Journaled] table in mid-undo.
type undoing struct {
	*journal
	common bool
	result *TableResult
	// earlier is the table of the versions to put back, and changed that of [journal.altered].
	earlier, changed string
}

// Undo deletes the rows that a run inserted, and puts back those that it changed
// or deleted. It refuses if any of them is no longer as the run left it. The
// caller sees to it that no later run builds on them, and after an error must roll back.
func Undo(ctx context.Context, conn *pgx.Conn, schemas hds.Schemas, run int64, tables []Journaled) ([]TableResult, error) {
	s := &session{ctx: ctx, conn: conn}
	s.enter(schemas)
	s.exec(`SET LOCAL enable_nestloop = off`)
	all, results := make([]undoing, len(tables)), make([]TableResult, len(tables))
	for i, t := range parentsFirst(tables, func(t Journaled) *Table { return t.Table }) {
		s.exec(`LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE`, t.Table.SQL) // No row may change between its check and its undoing.
		u := &all[i]
		u.journal = readJournal(s, t.Journal, t.Table)
		if u.journal == nil {
			return nil, fmt.Errorf("read the journal of %s: %w", t.Table.Name, cmp.Or(s.err, pgx.ErrNoRows))
		}
		results[i] = TableResult{Table: t.Table.Name, Overwrote: []int64{run}}
		u.common, u.result = t.Common, &results[i]
		u.earlier = u.returnEntries(s, run)
		u.changed = u.altered(s, run, u.earlier)
		u.refuseChanged(s, fmt.Sprint(`"#restored" OR `, !u.common))
	}
	// Once to free unique values, and again for rows that the restored ones no longer refer to.
	removeInserted := func() {
		for _, u := range slices.Backward(all) {
			r := u.remove(s, u.table.Referrers, fmt.Sprint(`o."#run" = `, run))
			u.result.Deleted, u.result.Retained = u.result.Deleted+r.deleted, r.retained
		}
	}
	removeInserted()
	for _, u := range all {
		u.result.Inserted, u.result.Updated = u.restore(s, run, u.earlier)
	}
	removeInserted()
	for _, u := range all {
		if u.common {
			u.refuseChanged(s, fmt.Sprintf(`NOT EXISTS (SELECT FROM %s AS t WHERE %s)`, u.table.SQL, equal("s", u.columns, "t", u.columns)))
		} else if u.result.Retained > 0 && s.err == nil {
			return nil, refusal("other rows refer to %d of the rows that it put in %s: remove those first", u.result.Retained, u.table.Name)
		}
		u.carryChecksums(s, u.earlier)
		s.exec(`DELETE FROM %s WHERE "#run" = %d; DELETE FROM %s WHERE run = %[2]d`, u.name, run, u.name.images())
		if u.changed != "" {
			s.exec(`DELETE FROM %s WHERE run = %d`, u.name.checksums(), run)
		}
	}
	s.leave()
	if fault := rowFault(s.err); fault != nil {
		return nil, refusal("the earlier rows no longer fit the table (SQLSTATE %s %s)", fault.Code, fault.ConstraintName)
	}
	return results, s.err
}

// refuseChanged ends the undo if any of the changed rows s meets a condition.
func (u *undoing) refuseChanged(s *session, condition string) {
	if u.changed == "" {
		return
	}
	if count := value[int64](s, `SELECT count(*) FROM %s AS s WHERE %s`, u.changed, condition); count > 0 {
		s.err = refusal("%d of its rows in %s have been changed since, and those changes would be lost: set the rows back first, or "+
			"load what they should be", count, u.table.Name)
	}
}

// returnEntries gives the entries of the rows that a run updated back to their earlier
// runs, and returns a table of the earlier versions.
func (j *journal) returnEntries(s *session, run int64) (earlier string) {
	earlier, _ = s.materialize("earlier", `SELECT prior AS "#prior", deleted AS "#deleted", %s FROM %s WHERE run = %d`,
		joined(j.table.Columns, ", ", func(c Column) string {
			return fmt.Sprintf("(image ->> %s)::%s AS %s", literal(c.Name), c.BaseType, ident(c.Name))
		}), j.name.images(), run)
	s.analyze(earlier, j.table, append([]string{"#deleted"}, j.columns...)...)
	if !j.byContent {
		updated := fmt.Sprintf(`o."#run" = %d AND NOT s."#deleted" AND %s`, run, equal("o", j.columns, "s", j.columns))
		s.exec(`DELETE FROM %[1]s AS o USING %[2]s AS s WHERE %[3]s AND "#prior" IS NULL;
			UPDATE %[1]s AS o SET "#run" = "#prior" FROM %[2]s AS s WHERE %[3]s`, j.name, earlier, updated)
	}
	return earlier
}

// restore writes only the columns that the table had at the time.
func (j *journal) restore(s *session, run int64, earlier string) (inserted, updated int64) {
	had := rows(s, pgx.RowTo[string], `SELECT jsonb_object_keys((SELECT image FROM %s WHERE run = %d LIMIT 1))`, j.name.images(), run)
	had = slices.DeleteFunc(had, func(name string) bool { return j.table.Column(name) == nil || j.table.Column(name).Computed })
	if len(had) == 0 {
		return 0, 0
	}
	update := `SELECT WHERE false`
	set := slices.DeleteFunc(slices.Clone(had), func(name string) bool { return j.table.Column(name).Always })
	if !j.byContent && len(set) > 0 {
		update = fmt.Sprintf(`UPDATE %s AS t SET (%s) = ROW(%s) FROM %s AS s WHERE NOT s."#deleted" AND %s RETURNING 1`,
			j.table.SQL, list("", set), list("s.", set), earlier, equal("s", j.columns, "t", j.columns))
	}
	counts := value[[]int64](s, `WITH updated AS (%s), inserted AS (
			INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[3]s FROM %s WHERE "#deleted" AND (SELECT count(*) FROM updated) >= 0
			RETURNING 1)
		SELECT ARRAY[(SELECT count(*) FROM inserted), (SELECT count(*) FROM updated)]`, update, j.table.SQL, list("", had), earlier)
	s.exec(`INSERT INTO %s SELECT %s FROM %s AS t WHERE "#deleted"`, j.name, j.entry(`"#prior"`), earlier)
	if s.err != nil {
		return 0, 0
	}
	return counts[0], counts[1]
}
