package loads

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Change is a change to tables that is not a load of a source.
type Change struct {
	// Action is a word such as "delete". Source is shown to viewers, so it must hold no record value.
	Action, By, Source string
	// Tables need only their names and counts.
	Tables []bulk.TableResult
}

// Record adds a change to the history, in the transaction that makes it. That
// transaction must hold the tables' [Lock].
func Record(ctx context.Context, tx *ledger.Tx, change Change) (*model.LoadRun, error) {
	run := &model.LoadRun{
		State: model.LoadApplied, Action: change.Action, By: change.By, Source: storable(change.Source), StartedAt: time.Now(),
	}
	run.EndedAt = &run.StartedAt
	tables := slices.Clone(change.Tables)
	for i, table := range tables {
		if table.Updated+table.Deleted > 0 {
			tables[i].Overwrote = []int64{0}
		}
	}
	countRows(run, tables)
	if err := insertRun(ctx, tx, run); err != nil {
		return nil, err
	}
	advance(tx, run, tables, revision{kind: "changed"})
	return run, nil
}

func insertRun(ctx context.Context, tx *ledger.Tx, run *model.LoadRun) error {
	tx.Queue(`INSERT INTO load_runs (state, feed, tables, relations, report) VALUES ($1, $2, $3, load_relations($3), $4) RETURNING id`,
		run.State, run.Feed, tablesOf(run), *run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&run.ID) })
	return tx.Flush(ctx)
}

func tablesOf(run *model.LoadRun) []string {
	tables := []string{}
	for _, table := range run.Tables {
		tables = append(tables, table.Table)
	}
	return tables
}

// revision is how a run changed the work of earlier ones.
type revision struct {
	// kind is for the rows that it overwrote.
	kind string
	// closed counts the rejects that it closed, and corrected has the runs of those that it loaded.
	closed    int64
	corrected []int64
}

// advance gives a new version to each table that a run changed, or has rejects for.
func advance(tx *ledger.Tx, run *model.LoadRun, tables []bulk.TableResult, r revision) {
	for _, table := range tables {
		changed := table.Inserted + table.Updated - table.Rewritten + table.Deleted
		if changed+run.Rejected+r.closed == 0 {
			continue
		}
		corrected := r.corrected
		if changed == 0 {
			corrected = nil
		}
		tx.Queue(`WITH bumped AS (
				INSERT INTO load_tables VALUES ($1, 1) ON CONFLICT (name) DO UPDATE SET version = load_tables.version + 1 RETURNING version
			), added AS (
				INSERT INTO load_versions (table_name, version, run, changed, settled) SELECT $1, version, $2, $3, $4 FROM bumped
			)
			INSERT INTO load_revisions SELECT $1, version, revised, kind
			FROM bumped, (SELECT unnest($5::bigint[]), $6::text UNION ALL
			SELECT unnest($7::bigint[]), 'corrected') AS revisions (revised, kind)
			ON CONFLICT DO NOTHING`, table.Table, run.ID, changed, r.closed, table.Overwrote, r.kind, corrected)
	}
}

// keptJournal is what undoing a run needs, for one of its tables.
type keptJournal struct {
	Table   string       `json:"Table"`
	Journal bulk.Journal `json:"Journal"`
	Common  bool         `json:"Common"`
}

// recordApplied does the bookkeeping for a write that is being kept. Call [Service.end] next.
func (s *Service) recordApplied(ctx context.Context, tx *ledger.Tx, run *model.LoadRun, o *outcome, tables []bulk.TableResult) error {
	r, err := closeRejects(ctx, tx, run, o, tables)
	if err != nil {
		return err
	}
	r.kind = "changed"
	if o.replaces() {
		r.kind = "replaced"
	}
	advance(tx, run, tables, r)
	for _, table := range tables {
		if table.WasEmpty {
			tx.Queue(`UPDATE load_tables SET empty_at = clock_timestamp() WHERE name = $1`, table.Table)
		}
	}
	var journals []keptJournal
	for _, target := range o.Plan.Targets {
		if target.Journal != "" {
			journals = append(journals, keptJournal{target.Table.Name, target.Journal, target.Mode == bulk.Agree})
		}
	}
	run.OpenRejects = run.Rejected
	tx.Queue(`UPDATE load_runs SET written = $2 WHERE id = $1`, run.ID, journals)
	return s.dropOvertaken(ctx, tx, run, o)
}
