package bulk_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

func spelled[T any](values *rapid.Generator[T]) *rapid.Generator[string] {
	return rapid.Map(values, func(value T) string { return fmt.Sprint(value) })
}

func moments(layout string, others ...string) *rapid.Generator[string] {
	first, last := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC)
	return rapid.OneOf(rapid.SampledFrom(others),
		rapid.Map(rapid.Int64Range(first.UnixMicro(), last.UnixMicro()), func(micros int64) string {
			return time.UnixMicro(micros).UTC().Format(layout)
		}))
}

func TestCopiedValuesAreThoseThatPostgresReadsFromTheirText(t *testing.T) {
	texts := rapid.StringMatching(`[\\Nnt\t\n\r aé😀]{0,5}`)
	documents := rapid.SampledFrom([]string{`{"a": "\\N\t"}`, "[1,\t2.50]", `null`})
	columns := []struct {
		kind   string
		values *rapid.Generator[string]
	}{
		{"smallint", spelled(rapid.Int16())}, {"integer", spelled(rapid.Int32())}, {"bigint", spelled(rapid.Int64())},
		{"real", spelled(rapid.Float32Range(-1e30, 1e30))}, {"double precision", spelled(rapid.Float64Range(-1e300, 1e300))},
		{"numeric", rapid.StringMatching(`-?[019]{1,30}(\.[019]{1,30})?`)},
		{"numeric(12,2)", rapid.StringMatching(`-?[0-9]{1,10}\.[0-9]{2}`)},
		{"numeric(5,-2)", rapid.StringMatching(`[1-9][0-9]{0,4}00`)}, {"money_amount", rapid.StringMatching(`[0-9]{1,3}\.[0-9]`)},
		{"boolean", spelled(rapid.Bool())}, {"uuid", rapid.StringMatching(`[0-9a-f]{32}`)},
		{"text", texts}, {"varchar(5)", texts}, {"char(5)", texts}, {"json", documents}, {"jsonb", documents},
		{"date", moments(time.DateOnly, "infinity", "-infinity", "1999-12-31")}, {"time", moments("15:04:05.999999", "00:00")},
		{"timestamp", moments("2006-01-02 15:04:05.999999", "infinity")}, {"timestamptz(6)", moments(time.RFC3339Nano, "-infinity")},
	}
	var names, declared, casts []string
	for i, column := range columns {
		names = append(names, fmt.Sprint("c", i))
		declared, casts = append(declared, names[i]+" "+column.kind), append(casts, fmt.Sprintf("($1::text[])[%d]::%s", i+1, column.kind))
	}
	conn := connect(t, `CREATE DOMAIN money_amount AS numeric(6,1); CREATE TABLE item (`+strings.Join(declared, ", ")+`)`)
	table, err := bulk.Describe(t.Context(), conn, hds.DefaultSchemas, "item")
	must(t, err)
	_, err = conn.Exec(t.Context(), "SET search_path = openidl_base")
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		ctx := context.Background()
		row := make([][]byte, len(columns))
		given := make([]*string, len(columns))
		for i, column := range columns {
			if rapid.IntRange(0, 9).Draw(t, "null") == 9 {
				continue
			}
			given[i] = new(column.values.Draw(t, column.kind))
			parser, err := pgvalue.NewParser(table.Columns[i].BaseType, pgvalue.ValueOptions{})
			must(t, err)
			row[i], _, err = parser.Append([]byte{}, pgvalue.Field{Text: append([]byte{}, *given[i]...), Kind: pgvalue.Native})
			must(t, err)
		}
		var want string
		must(t, conn.QueryRow(ctx, "SELECT ROW("+strings.Join(casts, ", ")+")::text", given).Scan(&want))
		// A preview goes by way of a stage.
		plan := bulk.Plan{
			Schemas: hds.DefaultSchemas, Preview: rapid.Bool().Draw(t, "staged"),
			Targets: []bulk.Target{{Table: table, Mode: bulk.Insert, Columns: names}},
		}
		inTransaction(t, conn, func() {
			written, err := bulk.Write(ctx, conn, plan, func(_ context.Context, in *bulk.Input) error {
				in.Row(0, row)
				return in.Accept(1, nil)
			})
			must(t, err)
			defer written.Close()
			if got := text(t, conn, contents); got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		})
	})
}

// A small bigint's eight bytes are also a numeric, of zero.
func TestWriteGoesByTheTypesThatAnAlterationLeaves(t *testing.T) {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, `CREATE TABLE openidl_base.item (amount bigint)`)
	admin, conn := localtest.Connect(t, db.AdminURL), localtest.Connect(t, db.WorkerURL)
	_, err := admin.Exec(t.Context(), `BEGIN; ALTER TABLE openidl_base.item ALTER amount TYPE numeric(14,2)`)
	must(t, err)
	altered := make(chan error)
	go func() {
		_, err := admin.Exec(t.Context(), `DO $$ BEGIN
			WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted
			AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) LOOP PERFORM pg_sleep(0.01); END LOOP;
			END $$; COMMIT`)
		altered <- err
	}()
	inTransaction(t, conn, func() {
		write(t, conn, 0, bulk.Target{Mode: bulk.Insert, Columns: []string{"amount"}}, []string{"500"})
		must(t, <-altered)
		if got := text(t, conn, contents); got != "(500.00)" {
			t.Fatalf("got %s", got)
		}
	})
}
