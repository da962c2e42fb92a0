package main

import (
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker/client"
)

// hold publishes a call to a worker that approves it, and waits until its result is held.
func (b *bench) hold(pattern *messages.Pattern, arguments messages.Arguments) *client.Call {
	id := b.nextCall()
	events := must(b.nats.SubscribeSync(messages.Subjects(b.org).Events(id)))
	check(events.AutoUnsubscribe(4))
	check(b.node.Publish(b.ctx, b.org, &messages.Call{ID: id, Version: 1, Pattern: pattern, Params: arguments}))
	for range 4 { // offered, approved, running, held
		must(events.NextMsg(time.Hour))
	}
	return must(b.api.Call(b.ctx, id, 0))
}

// checks times what the worker adds to a report: its tables' edits and periods, and the disclosure check.
func (b *bench) checks() {
	b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
	conn := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_ADMIN_URL")))
	defer conn.Close(b.ctx)
	check(sample.Book{Seed: b.seed, Transactions: b.rows, Varied: true}.Load(b.ctx, conn, "openidl_base"))
	b.value("VACUUM (FREEZE) personal_auto_policy, personal_auto_claim")

	pattern := must(script.Parse("auto-coverage.yaml", patterns.AutoCoverage))
	report := b.writeText("report.sql", forPSQL(pattern))
	direct := func() int64 {
		cmd := b.psql()
		cmd.Args = append(cmd.Args, "-f", report)
		for name, value := range reportArguments {
			cmd.Args = append(cmd.Args, "-v", name+"="+value)
		}
		b.output(cmd)
		return 0
	}
	scan := func() int64 {
		b.value("SELECT sum(premium_amount) FROM personal_auto_policy", "SELECT sum(loss_amount) FROM personal_auto_claim")
		return 0
	}
	held := func(want findings.Verdict) func() int64 {
		return func() int64 {
			agree("the disclosure check", b.hold(pattern, reportArguments).CurrentRun().Disclosure.Verdict, want)
			return b.workerPeak()
		}
	}
	unmeasured := func() { b.restartWorker() }
	measured := func() {
		b.restartWorker("-o", "dev_auto=off", "-o", "policy.rules=[{gates: [approve], any_pattern: true}]")
	}
	changed := func() {
		for _, table := range []string{"personal_auto_policy", "personal_auto_claim"} {
			b.value(fmt.Sprintf("UPDATE %s SET state = state WHERE id = (SELECT min(id) FROM %[1]s)", table))
		}
	}
	// A quarter is a sixteenth of the book. This adds a copy of the last one.
	const lastQuarter = "accounting_date >= '2025-10-01'"
	loadQuarter := func() {
		for _, table := range []string{"personal_auto_policy", "personal_auto_claim"} {
			b.value(
				fmt.Sprintf("CREATE TEMP TABLE quarter AS SELECT * FROM %s WHERE %s", table, lastQuarter),
				fmt.Sprintf("UPDATE quarter SET id = -id; INSERT INTO %s OVERRIDING SYSTEM VALUE TABLE quarter", table),
				"VACUUM "+table)
		}
	}
	afresh := func(restart func()) func() {
		return func() {
			restart()
			b.value("DELETE FROM personal_auto_policy WHERE id < 0", "DELETE FROM personal_auto_claim WHERE id < 0")
			changed()
		}
	}
	b.compare(fmt.Sprintf("The auto report from approval to held, on %d varied transactions", b.rows),
		contender{name: "one scan of its tables", run: scan},
		contender{name: "psql, the same SQL", run: direct},
		contender{name: "with edits and periods, the first after a change", before: afresh(unmeasured), run: held(findings.Unchecked)},
		contender{name: "with edits and periods, the first after a load", before: loadQuarter, run: held(findings.Unchecked)},
		contender{name: "with edits and periods, a later one", run: held(findings.Unchecked)},
		contender{name: "every default check, the first after a change", before: afresh(measured), run: held(findings.Cleared)},
		contender{name: "every default check, a later one", run: held(findings.Cleared)})
	b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
	b.restartWorker()
}
