package loads

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

// Lock queues the wait for other writers of these tables, whose turn then lasts
// until tx ends. Readers are not held up. Name all the tables in one call.
func Lock(tx *ledger.Tx, tables ...string) {
	tx.Queue(`INSERT INTO load_tables SELECT DISTINCT name FROM unnest($1::text[]) AS name ORDER BY name
		ON CONFLICT (name) DO UPDATE SET version = load_tables.version`, tables)
}

// Change is a change to tables that is not a load of a source.
type Change struct {
	// Action is a word such as "delete". Source is shown to viewers, so it must hold no record value.
	Action, By, Source string
	// Tables need only their names and counts. Any row that was updated or
	// deleted makes stale every result that has read its table.
	Tables []bulk.TableResult
}

// Record adds a change to the history, in the transaction that makes it. Call
// [Lock] before changing the tables.
func Record(ctx context.Context, tx *ledger.Tx, change Change) (*client.LoadRun, error) {
	run := &client.LoadRun{State: client.LoadApplied, Action: change.Action, By: change.By, Source: storable(change.Source), StartedAt: time.Now()}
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
	queueMadeStale(tx, run)
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	tx.Queue(`UPDATE load_runs SET report = $2 WHERE id = $1`, run.ID, run)
	return run, nil
}

func insertRun(ctx context.Context, tx *ledger.Tx, run *client.LoadRun) error {
	tx.Queue(`INSERT INTO load_runs (state, feed, tables, report) VALUES ($1, $2, $3, $4) RETURNING id`, run.State, run.Feed, tablesOf(run), *run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&run.ID) })
	return tx.Flush(ctx)
}

func tablesOf(run *client.LoadRun) []string {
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
	// settled counts the rejects that it closed, and corrected has the runs of those that it loaded.
	settled   int64
	corrected []int64
}

// advance gives a new version to each table that a run changed, or has rejects for.
func advance(tx *ledger.Tx, run *client.LoadRun, tables []bulk.TableResult, r revision) {
	for _, table := range tables {
		changed := table.Inserted + table.Updated - table.Rewritten + table.Deleted
		if changed+run.Rejected+r.settled == 0 {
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
			FROM bumped, (SELECT unnest($5::bigint[]), $6::text UNION ALL SELECT unnest($7::bigint[]), 'corrected') AS revisions (revised, kind)
			ON CONFLICT DO NOTHING`, table.Table, run.ID, changed, r.settled, table.Overwrote, r.kind, corrected)
	}
}

// listedStale bounds the results that a run names.
const listedStale = 100

func queueMadeStale(tx *ledger.Tx, run *client.LoadRun) {
	tx.Queue(`SELECT array_agg(reader) FROM (SELECT DISTINCT reader FROM load_staleness WHERE run = $1 AND sent ORDER BY reader LIMIT $2) AS stale`,
		run.ID, listedStale).QueryRow(func(row pgx.Row) error { return row.Scan(&run.MadeStale) })
}

// written is what undoing a run needs.
type written struct {
	Table   string       `json:"Table"`
	Journal bulk.Journal `json:"Journal"`
	Common  bool         `json:"Common"`
}

// applied does the bookkeeping for a write that is being kept. Call [Service.end] next.
func (s *Service) applied(ctx context.Context, tx *ledger.Tx, run *client.LoadRun, o *outcome, tables []bulk.TableResult) (err error) {
	r := revision{kind: "changed"}
	if o.replaces() {
		r.kind = "replaced"
	}
	if r.settled, r.corrected, err = settle(ctx, tx, run, o, tables); err != nil {
		return err
	}
	advance(tx, run, tables, r)
	var journals []written
	for _, target := range o.Plan.Targets {
		if target.Journal != "" {
			journals = append(journals, written{target.Table.Name, target.Journal, target.Mode == bulk.Agree})
		}
	}
	run.OpenRejects = run.Rejected
	tx.Queue(`UPDATE load_runs SET written = $2 WHERE id = $1`, run.ID, journals)
	queueMadeStale(tx, run)
	return s.dropOvertaken(ctx, tx, run, o)
}
