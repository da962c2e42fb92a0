package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/deploy/feeds"
	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/client"
)

const autoTables = "personal_auto_policy, personal_auto_claim"

// partitionedQuarter is [bench.quarter] on tables that a DBA has partitioned by year, and that init then adopts.
func (b *bench) partitionedQuarter() {
	for table := range strings.SplitSeq(autoTables, ", ") {
		statements := []string{
			fmt.Sprintf("CREATE TABLE by_year (LIKE %s INCLUDING IDENTITY, PRIMARY KEY (id, accounting_date)) "+
				"PARTITION BY RANGE (accounting_date)", table),
			"DROP TABLE " + table + " CASCADE",
			"ALTER TABLE by_year RENAME TO " + table,
		}
		for year := 2022; year <= 2025; year++ {
			const partitionSQL = "CREATE TABLE %s_%d PARTITION OF %[1]s FOR VALUES FROM ('%[2]d-01-01') TO ('%d-01-01')"
			statements = append(statements, fmt.Sprintf(partitionSQL, table, year, year+1))
		}
		b.value(statements...)
	}
	b.output(b.datacall("init"))
	b.output(b.datacall("expose", "personal_auto_policy", "personal_auto_claim"))
	b.quarter()
	b.value("DROP TABLE personal_auto_policy CASCADE", "DROP TABLE personal_auto_claim CASCADE")
	b.output(b.datacall("init"))
}

// quarterWork takes a varied book through one quarter's work, each step once and in order.
type quarterWork struct {
	*bench
	book sample.Book
	scan time.Duration
}

func (b *bench) quarter() {
	q := &quarterWork{bench: b, book: sample.Book{Seed: b.seed, Transactions: b.rows, Varied: true, Part: sample.BeforeLastQuarter}}
	b.value("TRUNCATE " + autoTables)
	conn := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_ADMIN_URL")))
	defer conn.Close(b.ctx)
	check(q.book.Load(b.ctx, conn, "openidl_base"))
	b.value("VACUUM " + autoTables)
	b.restartWorker("-o", "dev_auto=off", "-o", "policy.rules=[{gates: [approve], any_pattern: true}]")

	fmt.Printf("\nA quarter's work on a varied book of %d transactions\n", b.rows)
	q.measureScan()
	stopVisiting := q.visitMeanwhile()
	q.step("the coverage report, on a book that no run has seen", func() { q.runReport("auto-coverage", "2025-09-30") })
	q.step("its filing, from approval to held", func() { q.hold("before", "auto-coverage", "2025-09-30") })
	q.loadPlanFile()
	q.measureScan()
	q.step("the coverage report, the first after the load", func() { q.runReport("auto-coverage", "2025-12-31") })
	q.step("the coverage report", func() { q.runReport("auto-coverage", "2025-12-31") })
	q.step("the territory report", func() { q.runReport("auto-territory", "2025-12-31") })
	q.step("edits check", func() { q.do("edits", "check") })
	q.step("calls recheck of the earlier filing", func() { q.do("calls", "recheck", q.id("before")) })
	q.loadTotals()
	q.step("totals check", func() { q.do("totals", "check") })
	q.step("the coverage filing, from approval to held", func() { q.hold("coverage", "auto-coverage", "2025-12-31") })
	q.step("the territory filing, from approval to held", func() { q.hold("territory", "auto-territory", "2025-12-31") })
	q.step("calls explain of its largest cell, as CSV", func() {
		q.do("calls", "explain", q.id("coverage"), "earned_premium", "--at", "reporting_code=1", "--format", "csv")
	})
	q.step("calls diff", func() { q.do("calls", "diff", q.id("coverage"), "--against", q.id("before")) })
	q.step("calls file", func() { q.do("calls", "file", q.id("territory"), "--out", "filed.xlsx", "--attestor", "An Officer") })
	stopVisiting()

	// One table at a time: a recheck that locks them in the other order may be under way.
	b.value("DELETE FROM datacall.book_totals", "TRUNCATE personal_auto_policy", "TRUNCATE personal_auto_claim")
	b.restartWorker()
}

func (q *quarterWork) measureScan() {
	q.scan = q.time(contender{name: "scan", run: func() int64 {
		q.value("SELECT sum(premium_amount) FROM personal_auto_policy", "SELECT sum(loss_amount) FROM personal_auto_claim")
		return 0
	}})[0].median
	line("one scan of its tables", short(q.scan), ratio(q.scan, q.scan), "")
}

func elapsed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

// step prints the worker's peak memory so far.
func (q *quarterWork) step(name string, work func()) {
	took := elapsed(work)
	line(name, short(took), ratio(took, q.scan), megabytes(q.workerPeak()))
}

func (q *quarterWork) do(args ...string) { q.run(q.datacall(args...), io.Discard) }

// id keeps apart the filings of two workloads.
func (q *quarterWork) id(name string) string { return fmt.Sprintf("%s-%d", name, q.worker.Process.Pid) }

func (q *quarterWork) reportArgs(report, valued string) []string {
	file := q.local(report+".yaml", string(must(patterns.Files.ReadFile(report+".yaml"))))
	return []string{file, "--param", "from=2023-01-01", "--param", "to=2025-01-01", "--param", "valued=" + valued}
}

func (q *quarterWork) runReport(report, valued string) {
	q.do(append([]string{"run", "--format", "csv"}, q.reportArgs(report, valued)...)...)
}

func (q *quarterWork) hold(name, report, valued string) {
	id := q.id(name)
	q.do(append([]string{"calls", "open", "--id", id}, q.reportArgs(report, valued)...)...)
	q.do("calls", "approve", id)
	call := must(q.api.Call(q.ctx, id, 0))
	for call.State == messages.StateApproved || call.State == messages.StateRunning {
		time.Sleep(100 * time.Millisecond)
		call = must(q.api.Call(q.ctx, id, 0))
	}
	agree(id, call.State, messages.StateHeld)
	agree("its figures were measured", call.CurrentRun().Disclosure.Verdict != findings.Unchecked, true)
}

// loadPlanFile has as its floor a copy of the same rows into empty tables of the same shape.
func (q *quarterWork) loadPlanFile() {
	q.book.Part = sample.LastQuarter
	plan := q.write("plan.txt", q.book.WritePlan)
	q.write("personal_auto_policy.csv", func(policies io.Writer) error {
		q.write("personal_auto_claim.csv", func(claims io.Writer) error { return q.book.WriteCSV(policies, claims) })
		return nil
	})
	var copying time.Duration
	for table := range strings.SplitSeq(autoTables, ", ") {
		file := must(os.Open(q.path(table + ".csv")))
		header := strings.TrimSpace(must(bufio.NewReader(file).ReadString('\n')))
		check(file.Close())
		q.value("CREATE TABLE copied (LIKE " + table + " INCLUDING ALL)")
		copying += elapsed(func() { q.value(copyFrom("copied ("+header+")", file.Name())) })
		q.value("DROP TABLE copied")
	}
	line(`\copy of the last quarter`, short(copying), "", "")

	_, definition, _ := strings.Cut(string(feeds.AutoStatPlan), "name: auto-statplan\n")
	feed := q.newFeed(definition)
	took := elapsed(func() { q.do("feeds", "run", feed, "--file", plan, "--param", "year=2025") })
	line(`its plan file, beside that \copy`, short(took), ratio(took, copying), megabytes(q.workerPeak()))
	q.value("VACUUM " + autoTables)
}

func (q *quarterWork) loadTotals() {
	totals := q.value(`COPY (SELECT company_code, state, 'auto' AS line, to_char(min(accounting_date), 'YYYY') AS period,
			'written_premium' AS measure, sum(premium_amount) AS amount
		FROM personal_auto_policy WHERE accounting_date >= '2025-01-01' GROUP BY 1, 2) TO STDOUT (FORMAT csv, HEADER)`)
	q.do("totals", "load", q.writeText("totals.csv", totals+"\n"))
}

// visitMeanwhile times a small call and the console's inbox each second, until it is stopped.
func (q *quarterWork) visitMeanwhile() (stop func()) {
	open := q.browser()
	stopped := make(chan struct{})
	var calls, pages []time.Duration
	var visiting errgroup.Group
	visiting.Go(func() error {
		return catch(func() {
			for {
				var held *client.Call
				calls = append(calls, elapsed(func() { held = q.bench.hold(&messages.Pattern{Extract: "SELECT 1"}, nil) }))
				decision := client.Decision{Digest: held.Digest, Reason: "It was only timed"}
				must(q.api.Decide(q.ctx, held.ID, messages.ActionDecline, decision))
				pages = append(pages, elapsed(func() { open("/console/") }))
				select {
				case <-stopped:
					return
				case <-time.After(time.Second):
				}
			}
		})
	})
	return func() {
		close(stopped)
		check(visiting.Wait())
		line("a small call meanwhile, p50 and worst", short(percentile(calls, 50)), "", short(percentile(calls, 100)))
		line("the console's inbox meanwhile, p50 and worst", short(percentile(pages, 50)), "", short(percentile(pages, 100)))
	}
}
