package bulk_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// failer is a test, or a property's trial.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal(t failer, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func connect(t *testing.T, tables string) *pgx.Conn {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, "SET search_path = openidl_base; "+tables)
	return localtest.Connect(t, db.WorkerURL)
}

func text(t failer, conn *pgx.Conn, query string) (value string) {
	t.Helper()
	must(t, conn.QueryRow(context.Background(), "SELECT coalesce(("+query+")::text, '')").Scan(&value))
	return value
}

const contents = `SELECT string_agg(t::text, ' ' ORDER BY t::text) FROM openidl_base.item AS t`

func inTransaction(t failer, conn *pgx.Conn, work func()) {
	tx, err := conn.Begin(context.Background())
	must(t, err)
	defer func() { must(t, tx.Rollback(context.Background())) }()
	work()
}

func describe(t failer, conn *pgx.Conn, name string) *bulk.Table {
	table, err := bulk.Describe(context.Background(), conn, hds.DefaultSchemas, name)
	must(t, err)
	return table
}

func planOf(targets ...bulk.Target) bulk.Plan {
	return bulk.Plan{Schemas: hds.DefaultSchemas, Run: 1, Targets: targets}
}

// sourceOf takes records such as "a,b;c": a row for each target, with "" for null. Their lines count from 0.
func sourceOf(records ...string) bulk.Source {
	return func(_ context.Context, in *bulk.Input) error {
		for line, record := range records {
			for target, row := range strings.Split(record, ";") {
				var values [][]byte
				for value := range strings.SplitSeq(row, ",") {
					values = append(values, append([]byte(nil), value...))
				}
				in.Row(target, values)
			}
			if err := in.Accept(line, []byte(record)); err != nil {
				return err
			}
		}
		return nil
	}
}

// writePlan keeps the records of [sourceOf].
func writePlan(t failer, conn *pgx.Conn, plan bulk.Plan, records ...string) (result bulk.Result, rejects []bulk.Reject) {
	t.Helper()
	ctx := context.Background()
	pending, err := bulk.Write(ctx, conn, plan, sourceOf(records...))
	must(t, err)
	defer pending.Close()
	must(t, pending.Rejects(ctx, func(reject bulk.Reject) error {
		rejects = append(rejects, reject)
		if string(reject.Origin) != records[reject.Line] {
			return fmt.Errorf("line %d came back as %q", reject.Line, reject.Origin)
		}
		return nil
	}))
	must(t, pending.Keep(ctx))
	return pending.Result, rejects
}

// write is [writePlan] for the table item, and returns the lines that were rejected.
func write(t failer, conn *pgx.Conn, run int64, target bulk.Target, records []string) (bulk.Result, []int) {
	t.Helper()
	target.Table = describe(t, conn, "item")
	plan := planOf(target)
	plan.Run = run
	result, rejects := writePlan(t, conn, plan, records...)
	return result, linesOf(rejects)
}

func linesOf(rejects []bulk.Reject) (lines []int) {
	for _, reject := range rejects {
		lines = append(lines, reject.Line)
	}
	return lines
}

// reasonsOf gives a line for each reject.
func reasonsOf(rejects []bulk.Reject) string {
	var lines []string
	for _, reject := range rejects {
		lines = append(lines, fmt.Sprint(reject.Line, " ", reject.Field, " ", reject.Reason))
	}
	return strings.Join(lines, "\n")
}
