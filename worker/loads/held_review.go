package loads

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/changes"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// acceptReportInterval is how often an accept says how far it is. One that misses ten reports has died.
const acceptReportInterval = 500 * time.Millisecond

// reportAccept shows an accept as under way until stop is called. A report that fails only hides its progress.
func (s *Service) reportAccept(ctx context.Context, id int64, by string, percent *atomic.Int64) (stop func()) {
	report := func() {
		_, _ = s.ledger.Pool().Exec(ctx, `INSERT INTO load_accepts VALUES ($1, $2, $3, now())
			ON CONFLICT (run) DO UPDATE SET percent = greatest($3, load_accepts.percent), alive_at = now()`, id, by, percent.Load())
	}
	report()
	stopReporting := every(ctx, acceptReportInterval, report)
	return func() {
		stopReporting()
		_, _ = s.ledger.Pool().Exec(ctx, `DELETE FROM load_accepts WHERE run = $1`, id)
	}
}

// describeHeld says of a held run whether it is being accepted, and whether it still can be.
func (s *Service) describeHeld(ctx context.Context, run *model.LoadRun) error {
	if run.State != model.LoadHeld {
		return nil
	}
	return s.ledger.Pool().QueryRow(ctx, `SELECT
		(SELECT json_build_object('by', accepted_by, 'percent', percent) FROM load_accepts WHERE run = $1
		AND alive_at > now() - $3::interval),
		(SELECT coalesce(min(run), 0) FROM load_versions
			WHERE table_name = ANY ($2) AND changed > 0 AND at > (SELECT alive_at FROM load_runs WHERE id = $1))`,
		run.ID, tablesOf(run), 10*acceptReportInterval).Scan(&run.Accepting, &run.OvertakenBy)
}

var errOnlyLooking = errors.New("the write was made only to be looked at")

// WriteChanges writes every change that a held run would make. It makes them to find out, and takes them back.
func (s *Service) WriteChanges(ctx context.Context, by model.Caller, id int64, format tabular.Format, w io.Writer) error {
	if err := by.Need(model.Reviewer); err != nil {
		return err
	}
	held, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	err = s.Write(ctx, tablesOf(held), func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		_, o, err := takeHeld(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := s.checkUnmoved(ctx, conn, id, &o.Plan); err != nil {
			return err
		}
		if o.Undoes != 0 {
			if _, err := s.takeBack(ctx, tx, o.Undoes); err != nil {
				return err
			}
		}
		pending, err := s.replay(ctx, conn, o, new(atomic.Int64))
		if err != nil {
			return err
		}
		defer pending.Close()
		if err := writeChanges(ctx, w, format, pending); err != nil {
			return err
		}
		return errOnlyLooking
	})
	if errors.Is(err, errOnlyLooking) {
		return nil
	}
	if errors.Is(err, writers.ErrTooLargeForXLSX) {
		return model.Invalid("%v: `datacall loads changes %d` gives them as CSV", err, id)
	}
	return explainHeld(err, id)
}

// writeChanges gives a line to each value of an update, and one to each row that comes or goes.
func writeChanges(ctx context.Context, w io.Writer, format tabular.Format, pending *bulk.Pending) error {
	var columns []messages.Column
	for _, name := range []string{"table", "change", "key", "column", "before", "after"} {
		columns = append(columns, messages.Column{Name: name, Type: "text"})
	}
	file, err := writers.New(w, format, columns)
	if err != nil {
		return err
	}
	err = pending.EachChange(ctx, func(change model.Change) error {
		fields := change.Fields
		if change.Action != "update" {
			fields = []changes.FieldChange{wholeRow(change)}
		}
		for _, field := range fields {
			row := [][]byte{[]byte(change.Table), []byte(change.Action), []byte(change.Key), []byte(field.Name)}
			if err := file.Row(append(row, bytesOf(field.Before), bytesOf(field.After))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return file.Close()
}

func wholeRow(change model.Change) (row changes.FieldChange) {
	var values []string
	for _, field := range change.Fields {
		values = append(values, field.Name+"="+*cmp.Or(field.Before, field.After))
	}
	if change.Action == "delete" {
		row.Before = new(strings.Join(values, ", "))
	} else {
		row.After = new(strings.Join(values, ", "))
	}
	return row
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}
