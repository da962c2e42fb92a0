package loads

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// FolderFile is the file in a feed's folder that a run reads. The zero value is for any other source.
type FolderFile struct {
	// Stamp changes when the file does. Once a run has judged the file, [Service.Judged] lists it.
	Stamp string
	// Size and Digest are of its bytes, so that a later run can tell that the file has only grown.
	Size   int64
	Digest string
	// Earlier is the applied run, if any, that read another version of the file.
	Earlier int64
	// Grown is set if that version is the start of this one, which then takes its place.
	Grown bool
	// CutHeld are the held runs that read only the start of this version. They are dropped.
	CutHeld []int64
}

// FileVersion is what a run read of a file in a folder.
type FileVersion struct {
	Run    int64
	State  model.LoadState
	Size   int64
	Digest string
}

// FileVersions lists a feed's held runs, and its latest applied one, of the files whose stamps start with prefix.
func (s *Service) FileVersions(ctx context.Context, feed, prefix string) ([]FileVersion, error) {
	const versions = `SELECT id, state, file_size, file_digest FROM load_runs WHERE feed = $1 AND stamp <> '' AND starts_with(stamp, $2)`
	rows, _ := s.ledger.Pool().Query(ctx,
		versions+` AND state = 'held' UNION ALL (`+versions+` AND state = 'applied' ORDER BY id DESC LIMIT 1)`, feed, prefix)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[FileVersion])
}

// Judged returns those of a feed's stamps that a run has loaded, held or refused. A refusal counts for one version of the feed.
func (s *Service) Judged(ctx context.Context, feed string, version int, stamps []string) ([]string, error) {
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT stamp FROM load_runs
		WHERE feed = $1 AND stamp = ANY ($3) AND stamp <> '' AND state <> 'running'
		  AND (state <> 'failed' OR (report -> 'feed_version')::integer = $2)`, feed, version, stamps)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// undoCutRun takes back the run that read only the start of this file, under a savepoint that
// [execution.restoreCutRun] returns to. If that run cannot be undone, this one is held.
func (e *execution) undoCutRun(ctx context.Context) error {
	file := e.spec.File
	if !file.Grown {
		return nil
	}
	if _, err := e.conn.Exec(ctx, `SAVEPOINT cut_run`); err != nil {
		return err
	}
	undone, err := e.takeBack(ctx, e.tx, file.Earlier)
	refusal, refused := errors.AsType[*model.Error](err)
	if !refused {
		e.cutRun, e.outcome.Undoes = undone, file.Earlier
		return err
	}
	e.hold("the file has grown since run %d read it, and that run's rows stay if this one is accepted: %v", file.Earlier, refusal)
	_, err = e.conn.Exec(ctx, `ROLLBACK TO cut_run`)
	return err
}

// restoreCutRun is for a run that is not applied now.
func (e *execution) restoreCutRun(ctx context.Context) error {
	if e.cutRun == nil {
		return nil
	}
	e.cutRun = nil
	_, err := e.conn.Exec(ctx, `ROLLBACK TO cut_run`)
	return err
}

// judgeChangedFile says what becomes of the rows that an earlier version of the file gave.
func (e *execution) judgeChangedFile(repeated int64) {
	earlier := e.spec.File.Earlier
	if e.cutRun != nil {
		e.run.Notes = append(e.run.Notes,
			fmt.Sprintf("the file has grown since run %d read it, so this run takes that one's place", earlier))
	}
	if repeated > 0 {
		e.hold("the file has changed since run %d loaded it, and has %d of the same rows: accept to add them again, "+
			"or reject this run, undo that one, and run the file with --file", earlier, repeated)
	}
}
