package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

var reportArguments = messages.Arguments{"from": "2023-01-01", "to": "2025-01-01", "valued": "2025-12-31"}

func (b *bench) loadBook(transactions int) {
	b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
	conn := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_ADMIN_URL")))
	defer conn.Close(b.ctx)
	check(sample.Book{Seed: b.seed, Transactions: transactions}.Load(b.ctx, conn, "openidl_base"))
	b.value("VACUUM (FREEZE) personal_auto_policy, personal_auto_claim")
}

// forPSQL is a report's SQL for every state and company. Only its extract prints.
func forPSQL(pattern *messages.Pattern) string {
	script := "\\o /dev/null\n" + pattern.Setup + "\\o\n" + pattern.Extract
	return strings.NewReplacer(":'state'", "NULL", ":'company'", "NULL").Replace(script)
}

func (b *bench) report() {
	b.loadBook(b.rows / 2)
	pattern := must(script.Parse("auto-coverage.yaml", patterns.AutoCoverage))
	direct := b.psql()
	direct.Args = append(direct.Args, "--csv", "-P", "tuples_only=off", "-f", b.writeText("report.sql", forPSQL(pattern)))
	for name, value := range reportArguments {
		direct.Args = append(direct.Args, "-v", name+"="+value)
	}
	var id, want string
	b.compare(fmt.Sprintf("The auto coverage report on %d transactions", b.rows/2),
		contender{name: "psql, the same SQL", run: func() int64 {
			want = b.output(exec.CommandContext(b.ctx, direct.Args[0], direct.Args[1:]...))
			return 0
		}},
		contender{name: "datacall, publish to manifest", run: func() int64 {
			id = b.nextCall()
			b.answer(id, pattern, reportArguments)
			return 0
		}, after: func() { agree("the report", b.output(b.datacall("node", "results", id, "--format", "csv")), want) }})
}

// isolation times whole calls, since `run` would add its start-up to both sides and flatter the ratio.
func (b *bench) isolation() {
	b.loadBook(b.rows)
	b.value(`CREATE TABLE spoiled AS SELECT id, months_covered FROM personal_auto_policy
		WHERE transaction_code = '1' ORDER BY md5(id::text || '` + fmt.Sprint(b.seed) + `') LIMIT 10`)
	spoil := func(months string) func() {
		return func() {
			b.value(
				`UPDATE personal_auto_policy p SET months_covered = `+months+` FROM spoiled s WHERE p.id = s.id`,
				"VACUUM personal_auto_policy",
			)
		}
	}
	for _, c := range []struct {
		name      string
		pattern   *messages.Pattern
		arguments messages.Arguments
	}{
		{"the auto coverage report", must(script.Parse("auto-coverage.yaml", patterns.AutoCoverage)), reportArguments},
		{"a plain aggregate", &messages.Pattern{Extract: "SELECT state, sum(premium_amount / months_covered) FROM personal_auto_policy " +
			"GROUP BY 1"}, nil},
	} {
		ran := func(excluded int) func() int64 {
			return func() int64 {
				agree("records excluded", b.hold(c.pattern, c.arguments).Excluded, excluded)
				return 0
			}
		}
		b.compare(fmt.Sprintf("Record isolation in %d transactions: %s", b.rows, c.name),
			contender{name: "a clean run", before: spoil("s.months_covered"), run: ran(0)},
			contender{name: "10 bad records", before: spoil("0"), run: ran(10)})
	}
	b.value("DROP TABLE spoiled", "TRUNCATE personal_auto_policy, personal_auto_claim")
}
