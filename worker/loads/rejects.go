package loads

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/sqlexec/tempfile"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Conditions on load_rejects. settled_by is the later run that has read the record again.
const (
	isOpen = `settled_by IS NULL AND dismissed_by IS NULL`
	// isMissing is true of a record that the table should have: an open reject, or a dismissed one that is a record.
	isMissing = `settled_by IS NULL AND NOT not_a_record`
)

// Rejects lists a page of a run's rejects.
func (s *Service) Rejects(ctx context.Context, by model.Caller, run int64, filter model.RejectFilter) (*model.RejectList, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	if _, err := s.find(ctx, run); err != nil {
		return nil, err
	}
	limit := cmp.Or(filter.Limit, 1000)
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT number, line, key, field, reason,
			CASE WHEN settled_by IS NOT NULL AND rejected_again THEN 'rejected_again' WHEN settled_by IS NOT NULL THEN 'corrected'
				WHEN not_a_record THEN 'not_a_record' WHEN dismissed_by IS NOT NULL THEN 'dismissed' ELSE 'open' END
		FROM load_rejects WHERE run = $1 AND number > $2 AND (NOT $3 OR `+isOpen+`) ORDER BY number LIMIT $4`, run, filter.After,
		filter.Open, limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[model.Reject])
	list := &model.RejectList{Rejects: found}
	if len(found) > limit {
		list.Rejects, list.Next = found[:limit], found[limit-1].Number
	}
	if err == nil && filter.Values {
		err = s.addValues(ctx, run, list.Rejects)
	}
	return list, err
}

// WriteRejects writes a run's rejects as a file that can be corrected and loaded as it is.
func (s *Service) WriteRejects(ctx context.Context, by model.Caller, run int64, onlyOpen bool, w io.Writer) error {
	if err := by.Need(model.Reviewer); err != nil {
		return err
	}
	if _, err := s.find(ctx, run); err != nil {
		return err
	}
	rows, _ := s.ledger.LongPool().Query(ctx, `SELECT record FROM (
			SELECT 0 AS number, rejects_header AS record FROM load_runs WHERE id = $1
			UNION ALL SELECT number, record FROM load_rejects WHERE run = $1 AND (NOT $2 OR `+isOpen+`)
		) AS lines ORDER BY number`, run, onlyOpen)
	out := bufio.NewWriter(w)
	var line []byte
	_, err := pgx.ForEachRow(rows, []any{&line}, func() error {
		_, err := out.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteRejectsWorkbook is [Service.WriteRejects] for a spreadsheet.
func (s *Service) WriteRejectsWorkbook(ctx context.Context, by model.Caller, run int64, onlyOpen bool, w io.Writer) error {
	file, err := tempfile.New()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.WriteRejects(ctx, by, run, onlyOpen, file); err != nil {
		return err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	err = writers.WriteRejectsWorkbook(w, file)
	if errors.Is(err, writers.ErrTooLargeForXLSX) {
		return model.Invalid("the rejects are %v: `datacall loads rejects %d --csv` writes them", err, run)
	}
	return err
}

// Dismiss gives up on rejects of a run, so that results no longer wait for them. Results
// still count them as left out, unless they are not records. That can also be said later.
func (s *Service) Dismiss(ctx context.Context, by model.Caller, id int64, dismissal model.Dismissal) (*model.LoadRun, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	run, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.Write(ctx, tablesOf(run), func(ctx context.Context, tx *ledger.Tx, _ *pgx.Conn) error {
		var dismissed int64
		tx.Queue(`WITH dismissed AS (
				UPDATE load_rejects SET dismissed_by = $2, dismissal = $3, not_a_record = $5
			WHERE run = $1 AND `+isMissing+` AND (dismissed_by IS NULL OR $5)
			  AND (coalesce(cardinality($4::bigint[]), 0) = 0 OR line = ANY ($4))
				  AND EXISTS (SELECT FROM load_runs WHERE id = $1 AND state = 'applied') RETURNING 1)
			SELECT count(*) FROM dismissed`, id, by.Name, dismissal.Reason, dismissal.Lines, dismissal.NotARecord).
			QueryRow(func(row pgx.Row) error { return row.Scan(&dismissed) })
		recount(tx, []int64{id})
		if err := tx.Flush(ctx); err != nil || dismissed > 0 {
			return err
		}
		return model.Conflict("run %d has no such open rejects", id)
	})
	if err != nil {
		return nil, err
	}
	return s.Show(ctx, by, id)
}

// recount brings the open and dismissed rejects of runs up to date. Only an applied run has any.
func recount(tx *ledger.Tx, runs []int64) {
	tx.Queue(`UPDATE load_runs SET (open_rejects, dismissed_rejects) = (
			SELECT count(*) - count(dismissed_by), count(dismissed_by) FROM load_rejects WHERE run = id AND state = 'applied' AND `+
		isMissing+`)
		WHERE id = ANY ($1)`, runs)
}

// ownColumns are _line, _field and _reason, which start each line of a rejects file.
const ownColumns = 3

// addValues reads each reject's value from its line of the rejects file. The rejects are in order of number.
func (s *Service) addValues(ctx context.Context, run int64, rejects []model.Reject) error {
	numbers := make([]int64, len(rejects))
	for i, reject := range rejects {
		numbers[i] = reject.Number
	}
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT rejects_header, record FROM load_rejects JOIN load_runs ON id = run
		WHERE run = $1 AND number = ANY ($2) ORDER BY number`, run, numbers)
	var header, record []byte
	next := 0
	_, err := pgx.ForEachRow(rows, []any{&header, &record}, func() error {
		rejects[next].Value = valueAtFault(fieldsOf(header), fieldsOf(record), rejects[next].Field)
		next++
		return nil
	})
	return err
}

// fieldsOf has none for a line that retention has emptied.
func fieldsOf(line []byte) []string {
	fields, _ := csv.NewReader(bytes.NewReader(line)).Read()
	return fields[min(ownColumns, len(fields)):]
}

// valueAtFault is the field's value, or the whole record where no one column of the source has that name.
func valueAtFault(columns, values []string, field string) string {
	var whole []string
	for i, column := range columns[:min(len(columns), len(values))] {
		if strings.EqualFold(column, field) || column == accountValueColumn {
			return brief(values[i])
		}
		whole = append(whole, column+"="+values[i])
	}
	return brief(strings.Join(whole, ", "))
}
