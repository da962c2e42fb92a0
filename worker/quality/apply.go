package quality

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/client"
)

// Apply replaces the carrier's own definition of each table that a file names, all or none.
// It tries each edit on the table's records first, since one that raises an error would fail every call.
func (s *Service) Apply(ctx context.Context, by client.Caller, text string) (*client.EditsApplied, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	tables, err := edits.Parse(text)
	if err != nil {
		return nil, client.Invalid("%v", err)
	}

	applied := &client.EditsApplied{Removed: []string{}}
	err = s.transact(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `LOCK TABLE datacall.edit_tables IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		before, err := edits.Own(ctx, conn)
		if err != nil {
			return err
		}
		for _, table := range tables {
			applied.Removed = append(applied.Removed, removedEdits(before[table.Name], table)...)
			if table.IsEmpty() {
				// This must work for a table that has been dropped.
				if _, err := conn.Exec(ctx, `DELETE FROM datacall.edit_tables WHERE table_name = $1`, table.Name); err != nil {
					return err
				}
				if before[table.Name].Name != "" {
					continue
				}
			}
			checked, err := s.store(ctx, conn, by, table)
			if err != nil {
				return err
			}
			applied.Tables = append(applied.Tables, *checked)
		}
		return hds.RefreshSuspects(ctx, conn, s.setup)
	})
	return applied, err
}

func removedEdits(before, after edits.Table) (removed []string) {
	for _, edit := range before.Edits {
		if !slices.ContainsFunc(after.Edits, func(kept edits.Edit) bool { return kept.ID == edit.ID }) {
			removed = append(removed, before.Name+": "+edit.ID)
		}
	}
	return removed
}

func (s *Service) store(ctx context.Context, conn *pgx.Conn, by client.Caller, table edits.Table) (*client.CheckedTable, error) {
	found, err := s.describe(ctx, conn, table.Name)
	if err != nil {
		return nil, err
	}
	if err := checkColumns(table, found); err != nil {
		return nil, client.Invalid("%s: %v", table.Name, err)
	}
	for i, edit := range table.Edits {
		about := fmt.Sprintf("%s, edit %s", table.Name, edit.ID)
		if table.Edits[i].Check, err = s.normalize(ctx, conn, table.Name, edit.Check, about); err != nil {
			return nil, err
		}
	}
	if losses := table.Losses; losses != nil {
		if losses.Reserve, err = s.normalize(ctx, conn, table.Name, losses.Reserve, table.Name+", losses.reserve"); err != nil {
			return nil, err
		}
	}
	checked, err := s.count(ctx, conn, table)
	if err != nil || table.IsEmpty() {
		return checked, err
	}
	_, err = conn.Exec(ctx, `INSERT INTO datacall.edit_tables VALUES ($1, $2, $3)
		ON CONFLICT (table_name) DO UPDATE SET (definition, applied_by, applied_at) = ($2, $3, now())
		WHERE edit_tables.definition <> $2`, table.Name, table, by.Name)
	return checked, err
}

func checkColumns(table edits.Table, found described) error {
	if found.Parent != "" {
		return fmt.Errorf("it is part of %s: name the table at the top, whose edits hold for all its parts", found.Parent)
	}
	if table.Period != "" && !slices.Contains(found.Dates, table.Period) {
		return fmt.Errorf("period is %q, and the table has no date or timestamp column of that name", table.Period)
	}
	numbers := slices.Clone(table.Amounts)
	var others []string
	if losses := table.Losses; losses != nil {
		numbers = append(numbers, losses.Amount)
		others = append([]string{losses.Company, losses.State}, losses.Claim...)
	}
	for _, name := range numbers {
		if found.Categories[name] != numericCategory {
			return fmt.Errorf("the amount %q is no numeric column of the table", name)
		}
	}
	for _, name := range others {
		if found.Categories[name] == "" {
			return fmt.Errorf("losses names %q, which is no column of the table", name)
		}
	}
	return nil
}

// unfitFunctionsSQL lists the functions in a stored condition that could change something or read beyond the record.
const unfitFunctionsSQL = `SELECT pg_get_expr(conbin, conrelid), ARRAY(
		SELECT DISTINCT proname::text
		FROM regexp_matches(conbin::text, ' :(?:funcid|opfuncid) ([0-9]+)', 'g') AS call JOIN pg_proc ON pg_proc.oid = call[1]::oid
		WHERE CASE WHEN pronamespace = 'pg_catalog'::regnamespace
			THEN provolatile = 'v' OR proname ~ '_to_xml|^pg_(?!input_is_valid$)|^current_setting$|^txid_'
			ELSE provolatile <> 'i' OR prosecdef END)
	FROM pg_constraint WHERE conrelid = 'pg_temp.edited'::regclass AND conname = 'edit'`

// normalize has Postgres read a condition as it would a table's CHECK, and write it
// back with qualified names. What it writes is one expression, safe to put into a query.
func (s *Service) normalize(ctx context.Context, conn *pgx.Conn, table, condition, about string) (string, error) {
	setUp := fmt.Sprintf(`SAVEPOINT normalize; CREATE TEMP TABLE edited (LIKE %s); SET LOCAL search_path = pg_catalog, %s, %s`,
		s.source(table), pgx.Identifier{s.setup.Schemas.Patterns}.Sanitize(), pgx.Identifier{s.setup.Schemas.Base}.Sanitize())
	if _, err := conn.Exec(ctx, setUp); err != nil {
		return "", refusal(err, about)
	}
	// Text that parses inside brackets cannot close the parenthesis that it is put in next. Nothing runs yet.
	if _, err := conn.PgConn().Prepare(ctx, "", "SELECT ARRAY["+condition+"\n] FROM pg_temp.edited", nil); err != nil {
		return "", refusal(err, about)
	}
	addCheck := "ALTER TABLE pg_temp.edited ADD CONSTRAINT edit CHECK (" + condition + "\n)"
	if _, err := conn.PgConn().ExecParams(ctx, addCheck, nil, nil, nil, nil).Close(); err != nil {
		return "", refusal(err, about)
	}
	if _, err := conn.Exec(ctx, `SET LOCAL search_path = pg_catalog, pg_temp`); err != nil {
		return "", err
	}
	var normalized string
	var unfit []string
	if err := conn.QueryRow(ctx, unfitFunctionsSQL, pgx.QueryExecModeExec).Scan(&normalized, &unfit); err != nil {
		return "", err
	}
	if len(unfit) > 0 {
		return "", client.Invalid("%s: a check can depend only on the record, and this calls %s", about, strings.Join(unfit, ", "))
	}
	_, err := conn.Exec(ctx, `ROLLBACK TO normalize; RELEASE normalize`)
	return normalized, err
}
