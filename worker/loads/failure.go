package loads

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/rowsecurity"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// Explain turns what stopped a run into a refusal where the caller can act on
// it. That text can quote records, so it is for the caller and never the log.
func Explain(err error) error {
	var (
		refused   *model.Error
		plan      *bulk.Refusal
		mapped    *mapping.Error
		file      *badinput.FileError
		ambiguous *badinput.AmbiguousError
		hidden    *rowsecurity.Refusal
		request   *records.RequestError
		database  *pgconn.PgError
	)
	switch {
	case errors.As(err, &refused):
		return refused
	case errors.As(err, &plan) && plan.Missing:
		return model.NotFound("%v", err)
	case errors.As(err, &plan), errors.As(err, &mapped), errors.As(err, &file), errors.As(err, &ambiguous):
		return model.Invalid("%v", err)
	case errors.As(err, &hidden), errors.As(err, &request), errors.As(err, &database):
		return model.Conflict("%v", err)
	}
	return err
}

// fail records why a run failed, and returns the error for its caller. If the
// run did commit, and only Postgres's answer was lost, it returns the run.
func (e *execution) fail(ctx context.Context, cause error) (*model.LoadRun, error) {
	failed := e.failedReport()
	failed.Error = storable(Explain(cause).Error())
	stamp := ""
	if ctx.Err() != nil {
		failed.Error = "it was interrupted"
	} else if blamesFile(cause) && !e.spec.Options.DryRun {
		stamp = e.spec.File.Stamp
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := e.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`UPDATE load_runs SET stamp = $2 WHERE id = $1`, failed.ID, stamp)
		return e.end(ctx, tx, failed, model.LoadRunning)
	})
	if errors.Is(err, errEnded) {
		var stored *model.LoadRun
		stored, err = e.find(ctx, failed.ID)
		if err == nil && stored.State != model.LoadFailed {
			return &e.run, nil
		}
		if err == nil {
			cause = model.Conflict("%s", stored.Error)
		}
	}
	if err != nil {
		e.config.Log.Warn().Err(err).Int64("run", failed.ID).Msg("cannot record a failed run; the sweep will")
	}
	if err != nil && e.committing {
		unknown := model.OutcomeUnknown("the database was lost as run %d was committed: see `datacall loads show %[1]d`", failed.ID)
		unknown.Run = failed.ID
		return nil, unknown
	}
	return nil, refusalOfRun(failed.ID, cause)
}

// failedReport has none of the counts of the write that was rolled back.
func (e *execution) failedReport() *model.LoadRun {
	failed := e.spec.Report
	failed.ID, failed.State = e.run.ID, model.LoadFailed
	failed.StartedAt, failed.Source = e.run.StartedAt, e.run.Source
	failed.Corrections = e.run.Corrections
	for _, table := range e.run.Tables {
		failed.Tables = append(failed.Tables, model.TableCounts{Table: table.Table})
	}
	return &failed
}

// blamesFile reports a failure that the same file would meet again. What is wrong with a table is no reason to give up on a file.
func blamesFile(cause error) bool {
	_, ofTheTable := errors.AsType[*bulk.Refusal](cause)
	refusal, refused := errors.AsType[*model.Error](Explain(cause))
	return refused && refusal.Code == model.Invalid("").Code && !ofTheTable
}

func refusalOfRun(run int64, cause error) error {
	cause = Explain(cause)
	if _, onDisk := errors.AsType[*fs.PathError](cause); onDisk {
		cause = model.Unavailable("the worker cannot use a file that the run needs: %v", cause)
	}
	refusal, refused := errors.AsType[*model.Error](cause)
	if !refused {
		return cause
	}
	detail := fmt.Sprintf("%s (run %d; nothing was loaded)", refusal.Detail, run)
	return &model.Error{Status: refusal.Status, Code: refusal.Code, Run: run, Detail: detail}
}
