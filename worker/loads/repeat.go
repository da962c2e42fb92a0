package loads

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// twin is an applied run that read the same records as this one.
type twin struct {
	ID       int64
	Feed     string
	Journals []keptJournal
	// Standing is set if it added rows, and no run has found the table empty since.
	Standing bool
}

// checkRepeat refuses records without a key that were loaded before, as long as any of their rows may be there.
func (e *execution) checkRepeat(ctx context.Context, program *mapping.Program, result *bulk.Result) error {
	if e.run.Read == 0 {
		return nil
	}
	digest, padded := program.Digest()
	e.outcome.Digest = digest
	if !result.Keyless || e.run.Inserted == 0 || e.outcome.replaces() {
		return nil
	}
	// Two feeds may each select their own part of one file.
	rows, _ := e.conn.Query(ctx, `SELECT id, feed, written, (report -> 'inserted')::bigint > 0
			AND alive_at >= (SELECT min(empty_at) FROM load_tables WHERE name = ANY ($3))
		FROM load_runs WHERE digest = ANY ($1) AND digest <> '' AND state = 'applied' AND id <> $4
			AND (feed IN ($2, '') OR $2 = '') AND (tables && $3 OR relations && load_relations($3))
		ORDER BY id DESC`, []string{digest, padded}, e.run.Feed, targetNames(&e.outcome.Plan), e.outcome.Undoes)
	twins, err := pgx.CollectRows(rows, pgx.RowToStructByPos[twin])
	if err != nil {
		return err
	}
	for _, earlier := range twins {
		there, err := e.hasRowsOf(ctx, earlier, result)
		switch {
		case err != nil:
			return err
		case !there && earlier.Feed == e.run.Feed:
			e.outcome.Rereads = append(e.outcome.Rereads, earlier.ID)
		case there && e.spec.Options.Again:
			e.run.Notes = append(e.run.Notes, fmt.Sprintf("run %d loaded the same records, and they are added again", earlier.ID))
			return nil
		case there && earlier.Feed == "":
			return model.Invalid("this file was loaded already, by run %d: to add its records again, use --again", earlier.ID)
		case there:
			return model.Invalid("this file was loaded already, by run %d: undo that run, use --replace, or add it again with --again",
				earlier.ID)
		}
	}
	return nil
}

// hasRowsOf knows a feed's rows by its journal. Those of a plain load count as there until the table is empty.
func (e *execution) hasRowsOf(ctx context.Context, earlier twin, result *bulk.Result) (bool, error) {
	if earlier.Feed == "" {
		hadRows := func(table bulk.TableResult) bool { return !table.Lookup && !table.WasEmpty }
		return earlier.Standing && slices.ContainsFunc(result.Tables, hadRows), nil
	}
	var theirs bulk.Plan
	for _, target := range e.outcome.Plan.Targets {
		for _, kept := range earlier.Journals {
			if kept.Table == target.Table.Name {
				theirs.Targets = append(theirs.Targets, bulk.Target{Table: target.Table, Journal: kept.Journal})
			}
		}
	}
	return hasRows(ctx, e.conn, &theirs, earlier.ID)
}
