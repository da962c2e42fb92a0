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
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// Explain turns what stopped a run into a refusal where the caller can act on
// it. That text can quote records, so it is for the caller and never the log.
func Explain(err error) error {
	var (
		refused   *client.Error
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
		return client.NotFound("%v", err)
	case errors.As(err, &plan), errors.As(err, &mapped), errors.As(err, &file), errors.As(err, &ambiguous):
		return client.Invalid("%v", err)
	case errors.As(err, &hidden), errors.As(err, &request), errors.As(err, &database):
		return client.Conflict("%v", err)
	}
	return err
}

// fail records why a run failed, and returns the error for its caller.
func (e *execution) fail(ctx context.Context, cause error) error {
	_, ofTheTable := errors.AsType[*bulk.Refusal](cause) // Which is no reason to give up on a file.
	cause = Explain(cause)
	if e.run.ID == 0 {
		return cause
	}
	failed, stamp := e.job.Report, ""
	failed.ID, failed.State, failed.StartedAt, failed.Source, failed.Tables = e.run.ID, client.LoadFailed, e.run.StartedAt, e.run.Source, nil
	for _, table := range e.run.Tables {
		failed.Tables = append(failed.Tables, client.TableCounts{Table: table.Table})
	}
	refusal, isRefusal := errors.AsType[*client.Error](cause)
	_, onDisk := errors.AsType[*fs.PathError](cause)
	switch failed.Error = storable(cause.Error()); {
	case ctx.Err() != nil:
		failed.Error = "it was interrupted"
	case isRefusal && refusal.Code == client.Invalid("").Code && !ofTheTable && !e.job.Options.DryRun:
		stamp = e.job.Stamp
	case onDisk:
		cause = client.Unavailable("the worker cannot use a file that the run needs: %v", cause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	err := e.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`UPDATE load_runs SET stamp = $2 WHERE id = $1`, failed.ID, stamp)
		return e.end(ctx, tx, &failed, client.LoadRunning)
	})
	if err != nil && !errors.Is(err, errOvertaken) {
		e.config.Log.Warn().Err(err).Int64("run", failed.ID).Msg("cannot record a failed run; the sweep will")
	}
	if refusal, ok := errors.AsType[*client.Error](cause); ok {
		return &client.Error{Status: refusal.Status, Code: refusal.Code, Run: failed.ID, Detail: fmt.Sprintf("%s (run %d; nothing was loaded)", refusal.Detail, failed.ID)}
	}
	return cause
}
