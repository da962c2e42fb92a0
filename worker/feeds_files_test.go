package worker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestFileThatChangesIsNeitherDoubledNorLeftCut(t *testing.T) {
	dir := t.TempDir()
	c := newCarrier(t, inFolder(dir))
	c.exec(`CREATE TABLE fee (amount int); CREATE TABLE agent (n int PRIMARY KEY)`)
	c.defineFeed("{name: fees, table: fee, source: {folder: inbox, files: 'fee*'}}")
	pull := func(text string, options client.RunOptions) *client.LoadRun {
		deliverFile(t, dir, "fee.csv", text)
		return get(c.api.RunFeed(t.Context(), "fees", client.Upload{}, client.FeedRun{RunOptions: options}))(t)
	}
	const whole = "amount\n100\n200\n300\n400\n"
	cut := pull(whole[:12], client.RunOptions{})
	c.wantRun(pull(whole[:16], client.RunOptions{DryRun: true}), "dry_run 3 3 0 0 0 / 3 0 0")
	heldCut := c.wantHeld(pull(whole[:16], client.RunOptions{ExpectCount: "4"}))
	c.wantRows(`TABLE fee`, "100", "2")
	held := c.wantHeld(pull(whole[:20], client.RunOptions{ExpectCount: "0"}))
	equal(t, "the held cut", get(c.api.LoadRun(t.Context(), heldCut.ID))(t).State, client.LoadDropped)
	get(c.api.AcceptLoad(t.Context(), held.ID))(t)
	equal(t, "the applied cut", get(c.api.LoadRun(t.Context(), cut.ID))(t).State, client.LoadUndone)
	contains(t, pull(whole, client.RunOptions{}).Notes[0], "has grown")
	c.wantRows(`SELECT count(*), sum(amount) FROM fee`, "4,1000")

	c.wantHeld(pull(strings.Replace(whole, "200", "25", 1), client.RunOptions{}), "has 3 of the same rows")
	get(c.api.RejectFeed(t.Context(), "fees", 0))(t)
	c.wantRun(pull("amount\n5\n", client.RunOptions{}), "applied 1 1 0 0 0 / 1 0 0")

	c.defineFeed("{name: agents, table: agent, key: n, mode: upsert, source: {folder: inbox, files: 'agent*'}}")
	for _, text := range []string{"n\n11\n2", "n\n11\n22\n3"} {
		deliverFile(t, dir, "agent.csv", text)
		get(c.pull("agents"))(t)
	}
	c.wantRows(`TABLE agent`, "11", "22", "3")
	c.exec(`CREATE TABLE policy (n int REFERENCES agent); INSERT INTO policy VALUES (11)`)
	deliverFile(t, dir, "agent.csv", "n\n11\n22\n33\n")
	c.wantHeld(get(c.pull("agents"))(t), "has grown", "other rows refer")
}

func TestScheduleWaitsOutAPausedTransferAndComesBackForIt(t *testing.T) {
	const whole = "amount\n100\n200\n300\n400\n"
	for name, cut := range map[string]struct {
		text  string
		pause time.Duration
	}{"within a line": {whole[:16], 2 * time.Minute}, "between lines": {whole[:15], 9 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c := newCarrier(t, inFolder(dir), func(config *worker.Config) { config.Feeds.QuietTime = time.Minute })
			c.exec(`CREATE TABLE fee (amount int)`)
			c.defineFeed("{name: fees, table: fee, source: {folder: inbox}, schedule: {every: 24h}}")
			write := func(text string, ago time.Duration) {
				deliverFile(t, dir, "fee.csv", text)
				must(t, os.Chtimes(filepath.Join(dir, "fee.csv"), time.Time{}, time.Now().Add(-ago)))
			}
			const turn = `SELECT count(*) FROM datacall.jobs, datacall.feeds WHERE kind = 'feed_schedule' AND NOT leased AND `

			write(cut.text, cut.pause)
			c.exec(`CREATE TABLE planned AS SELECT now() AS at`)
			localtest.Exec(t, c.db.SuperuserURL, `UPDATE datacall.feeds SET next_run = (TABLE openidl_base.planned);
				UPDATE datacall.jobs SET due_at = (TABLE openidl_base.planned) WHERE kind = 'feed_schedule'`)
			c.awaitCount(turn+`due_at > now() AND due_at < next_run`, 1)
			c.wantRows(`TABLE fee`)
			equal(t, "found nothing", get(c.api.Feed(t.Context(), "fees", 0))(t).FoundNothingAt == nil, true)

			write(whole, time.Minute)
			localtest.Exec(t, c.db.SuperuserURL, `UPDATE datacall.jobs SET due_at = now() WHERE kind = 'feed_schedule'`)
			c.awaitCount(turn+`due_at = next_run`, 1)
			c.wantRows(`SELECT count(*), sum(amount) FROM fee`, "4,1000")
			c.wantRows(`SELECT extract(epoch FROM next_run - at)::int FROM datacall.feeds, planned`, "86400")
		})
	}
}

func TestRejectingAHeldRunLeavesItsFeedLate(t *testing.T) {
	dir := t.TempDir()
	c := newCarrier(t, inFolder(dir))
	c.exec(`CREATE TABLE fee (amount int)`)
	deliverFile(t, dir, "fee.csv", "amount\nbad\n")
	c.defineFeed("{name: fees, table: fee, reject_threshold: 0, source: {folder: inbox}, schedule: {every: 1s}}")
	c.awaitCount(`SELECT count(*) FROM datacall.load_runs WHERE state = 'held'`, 1)
	deadline := c.count(`SELECT (extract(epoch FROM late_at) * 1000)::bigint FROM datacall.load_deadlines`)
	get(c.api.RejectFeed(t.Context(), "fees", 0))(t)
	// Two turns have ended once the next is due this much later.
	c.exec(`CREATE TABLE rejected AS SELECT now() AS at`)
	c.awaitCount(`SELECT count(*) FROM datacall.feeds, openidl_base.rejected WHERE next_run > at + interval '2s'`, 1)
	equal(t, "the deadline", c.count(`SELECT (extract(epoch FROM late_at) * 1000)::bigint FROM datacall.load_deadlines`), deadline)
	equal(t, "late", get(c.api.Feed(t.Context(), "fees", 0))(t).Late, true)
}

func TestReplacementRemovesNothingThatItsFileLacks(t *testing.T) {
	c := newPlanCarrier(t)
	// A definition from before within had only by.
	c.defineFeed(strings.Replace(c.shipped("auto-statplan.yaml"), "within: state, ", "", 1))
	in := func(state string, month, lines int, amount string) string {
		return strings.Repeat(strings.Replace(premiumLine("9999", month, amount), "34001", state+"001", 1), lines)
	}
	const nd, oh, sd = "33", "34", "40"
	c.plan(in(nd, 10, 20, "1.00")+in(nd, 11, 20, "1.00")+in(oh, 10, 500, "1.00"), "")
	c.wantRun(c.plan(in(sd, 10, 1, "1.00"), ""), "applied 1 1 0 0 0 / 1 0 0")
	c.wantRun(c.plan(in(sd, 10, 1, "5.00"), "2025-Q4"), "applied 1 1 0 0 0 / 1 0 1")

	held := c.wantHeld(c.plan(in(nd, 10, 20, "2.00")+in(nd, 11, 20, "2.00"), "2025-Q4"), "accept to keep", "kept: (9999,OH)")
	get(c.api.AcceptLoad(t.Context(), held.ID))(t)
	c.wantHeld(c.plan(in(nd, 10, 40, "3.00"), "2025-Q4"), "emptied: 2025-11")
	c.wantHeld(c.plan(in(nd, 10, 10, "3.00")+in(nd, 11, 10, "3.00"), "2025-Q4"), "20 rows would replace 40")
	c.wantRows(`SELECT state, sum(premium_amount) FROM personal_auto_policy GROUP BY 1`, "ND,80.00", "OH,500.00", "SD,5.00")
}

func TestPlanLineOfTheNextYearIsNotBookedADecadeEarly(t *testing.T) {
	c := newPlanCarrier(t)
	january2026 := strings.Replace(premiumLine("9999", 1, "5.00"), "56015", "56016", 1)
	c.wantHeld(c.plan(premiumLine("9999", 12, "5.00")+january2026, ""), "gap of over 5 years", "2016-01 to 2025-12")
	c.wantHeld(c.plan(january2026, ""), "before the year that the run was given")
	c.wantRows(`TABLE personal_auto_policy`)
	get(c.tryFeed("auto-statplan", january2026, client.FeedRun{Params: []string{"year=2026"}}))(t)
	c.wantRows(`SELECT accounting_date FROM personal_auto_policy`, "2026-01-15")
}
