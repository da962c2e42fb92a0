package quality

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/model"
)

const defaultListed = 20

// Check counts the records that break each edit, and names the first of them.
func (s *Service) Check(ctx context.Context, by model.Caller, filter model.EditCheck) (*model.EditReport, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	report := &model.EditReport{Tables: []model.CheckedTable{}}
	err := s.transact(ctx, func(conn *pgx.Conn) error {
		tables, err := s.definitions(ctx, conn, filter.Table)
		if err != nil {
			return err
		}
		for _, table := range tables {
			checked, err := s.checkTable(ctx, conn, table, cmp.Or(filter.Limit, defaultListed))
			if err != nil {
				return err
			}
			report.Invalid += checked.Invalid
			report.Tables = append(report.Tables, *checked)
		}
		return nil
	})
	return report, err
}

func (s *Service) checkTable(ctx context.Context, conn *pgx.Conn, table edits.Table, limit int) (*model.CheckedTable, error) {
	found, err := s.describe(ctx, conn, table.Name)
	if err != nil {
		return nil, err
	}
	checked, err := s.count(ctx, conn, table)
	if err != nil {
		return nil, err
	}
	key := `'ctid=' || ctid`
	if len(found.Key) > 0 {
		var parts []string
		for _, column := range found.Key {
			parts = append(parts, hds.QuoteLiteral(column+"=")+" || "+sqltext.Name(column)+"::text")
		}
		key = "concat_ws(', ', " + strings.Join(parts, ", ") + ")"
	}
	for i, edit := range table.Edits {
		if checked.Edits[i].Records == 0 {
			continue
		}
		sql := fmt.Sprintf(`SELECT %s FROM %s WHERE %s LIMIT %d`, key, s.source(table.Name), edit.BrokenSQL(), limit)
		rows, _ := conn.Query(ctx, sql, pgx.QueryExecModeExec)
		checked.Edits[i].Keys, err = pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return nil, refusal(fmt.Errorf("%s: %w", table.Name, err))
		}
	}
	return checked, nil
}

// count evaluates all of a table's edits in one scan.
func (s *Service) count(ctx context.Context, conn *pgx.Conn, table edits.Table) (*model.CheckedTable, error) {
	checked := &model.CheckedTable{Table: table.Name, Edits: []model.CheckedEdit{}}
	// Rows that a policy hides would pass for rows that are sound.
	rowSecurity := "off"
	if slices.Contains(s.rowFilters, table.Name) {
		rowSecurity = "on"
	}
	if _, err := conn.Exec(ctx, "SET LOCAL row_security = "+rowSecurity+"; SAVEPOINT count"); err != nil {
		return nil, err
	}

	var counts []string
	for _, edit := range table.Edits {
		counts = append(counts, "count(*) FILTER (WHERE "+edit.BrokenSQL()+")")
	}
	sql := fmt.Sprintf(`SELECT count(*), count(%s), ARRAY[%s]::bigint[] FROM %s`,
		edits.FirstBrokenSQL(table.Rejecting()), strings.Join(counts, ", "), s.source(table.Name))
	var broken []int64
	err := conn.QueryRow(ctx, sql, pgx.QueryExecModeExec).Scan(&checked.Records, &checked.Invalid, &broken)
	if err != nil {
		return nil, s.blameEdit(ctx, conn, table, err)
	}
	for i, edit := range table.Edits {
		checked.Edits = append(checked.Edits, model.CheckedEdit{
			ID: edit.ID, Wording: edit.Wording, Severity: edit.Severity, Records: broken[i],
		})
	}
	_, err = conn.Exec(ctx, "RELEASE count")
	return checked, err
}

// blameEdit finds which edit made a count fail.
func (s *Service) blameEdit(ctx context.Context, conn *pgx.Conn, table edits.Table, failure error) error {
	if _, err := conn.Exec(ctx, "ROLLBACK TO count"); err != nil {
		return failure
	}
	if _, err := conn.Exec(ctx, "SELECT FROM "+s.source(table.Name)+" LIMIT 0"); err != nil {
		return refusal(fmt.Errorf("%s: %w", table.Name, err))
	}
	for _, edit := range table.Edits {
		if _, err := conn.Exec(ctx, "SELECT count("+edit.BrokenSQL()+") FROM "+s.source(table.Name)); err != nil {
			return refusal(fmt.Errorf("%s, edit %s cannot be evaluated on every record: %w", table.Name, edit.ID, err))
		}
	}
	return refusal(fmt.Errorf("%s: %w", table.Name, failure))
}
