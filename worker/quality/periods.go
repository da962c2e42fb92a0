package quality

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/worker/model"
)

// NilPeriods lists the months for which there is nothing to load.
func (s *Service) NilPeriods(ctx context.Context) (*model.NilPeriodList, error) {
	periods, err := registry.NilPeriods(ctx, s.ledger.Pool())
	return &model.NilPeriodList{Periods: periods}, err
}

// RecordNil records that there is nothing to load for a period, or takes that back. Repeating it changes nothing.
func (s *Service) RecordNil(ctx context.Context, by model.Caller, report model.NilReport) (*model.NilPeriodList, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	months, err := edits.MonthsOf(report.Period)
	if err != nil {
		return nil, model.Invalid("%v", err)
	}
	if strings.ContainsRune(report.Table+report.Company+report.State+report.Reason, 0) {
		return nil, model.Invalid("the table, company, state and reason must be text")
	}
	err = s.transact(ctx, func(conn *pgx.Conn) error {
		if report.Remove {
			return removeNil(ctx, conn, by, report, months)
		}
		return s.addNil(ctx, conn, by, report, months)
	})
	if err != nil {
		return nil, err
	}
	return s.NilPeriods(ctx)
}

func (s *Service) addNil(ctx context.Context, conn *pgx.Conn, by model.Caller, report model.NilReport, months []string) error {
	tables, err := s.definitions(ctx, conn, report.Table)
	if err != nil {
		return err
	}
	table := tables[0]
	switch {
	case table.Period == "":
		return model.Invalid("%s has no period column: `datacall edits apply` can give it one", table.Name)
	case table.Events != nil && report.State != "":
		return model.Invalid("the months of %s are told apart by company, and not by state", table.Name)
	case strings.TrimSpace(report.Reason) == "":
		return model.Invalid("say why there is nothing to load: a reason is needed")
	}
	_, err = conn.Exec(ctx, `INSERT INTO datacall.nil_periods (table_name, month, company, state, reason, recorded_by)
		SELECT $1, unnest($2::text[]), $3, $4, $5, $6 ON CONFLICT DO NOTHING`,
		report.Table, months, report.Company, report.State, report.Reason, by.Name)
	return err
}

func removeNil(ctx context.Context, conn *pgx.Conn, by model.Caller, report model.NilReport, months []string) error {
	removed, err := conn.Exec(ctx, `UPDATE datacall.nil_periods SET (removed_by, removed_at) = ($5, now())
		WHERE table_name = $1 AND month = ANY ($2) AND company = $3 AND state = $4 AND removed_by IS NULL`,
		report.Table, months, report.Company, report.State, by.Name)
	if err == nil && removed.RowsAffected() == 0 {
		return model.NotFound("no such nil period is recorded: `datacall periods list` has those that are")
	}
	return err
}
