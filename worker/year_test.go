package worker_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

var years = flag.Uint64("years", 1, "how many seeds of a carrier's year to try")

var premiumByQuarter = messages.Pattern{
	Name:      "premium-by-quarter",
	ValidOnly: true,
	Extract: `SELECT extract(quarter FROM accounting_date)::integer AS quarter, sum(premium_amount) AS premium
		FROM personal_auto_policy GROUP BY 1 ORDER BY 1`,
	Results: []messages.ResultSpec{{Keys: []string{"quarter"}, Additive: []string{"premium"}}},
}

// year is a carrier and the model of it.
type year struct {
	*carrier
	yearModel
	random *rand.Rand
	// given are the latest answers by call, as the model had them then.
	given   map[string]answer
	watched []string
	// lastCents keeps every amount apart, so that it can stand for its row.
	lastCents int
}

// TestACarriersYear starts from what the release stored, and does everything else in random order.
func TestACarriersYear(t *testing.T) {
	for seed := range *years {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			y := &year{random: rand.New(rand.NewPCG(seed, 23)), given: map[string]answer{}, lastCents: 1000}
			y.upgrade(t)
			steps := []func(){y.load, y.load, y.load, y.correct, y.dismiss, y.undo, y.undo, y.changeBySQL, y.changeBySQL, y.ask, y.rerun}
			steps = append(slices.Repeat(steps, 3), y.restore)
			y.random.Shuffle(len(steps), func(a, b int) { steps[a], steps[b] = steps[b], steps[a] })
			for _, step := range steps {
				step()
				y.check()
			}
		})
	}
}

func (y *year) upgrade(t *testing.T) {
	y.carrier = &carrier{t: t, db: restoreReleased(t), config: worker.DefaultConfig()}
	get(hds.Init(t.Context(), y.db.AdminURL, y.db.Setup()))(t)
	y.startOnReleased()
	y.defineFeed(y.shipped("auto-statplan.yaml"))
	y.premiums = []*premium{{quarter: 1, cents: 100}, {quarter: 2, cents: 200}}
	get(y.api.OpenFiling(t.Context(), client.FilingRequest{ID: "now", Pattern: premiumByQuarter}))(t)
	y.pass("now", messages.StateOffered, messages.ActionApprove)
	y.checkAnswer("now", messages.StateHeld, y.answer())
}

// check compares a new answer with the model's, and has each earlier one say whether it is stale.
func (y *year) check() {
	y.t.Helper()
	y.pass("now", messages.StateHeld, messages.ActionRerun)
	y.checkAnswer("now", messages.StateHeld, y.answer())
	for _, id := range y.watched {
		call := get(y.api.Decide(y.t.Context(), id, client.ActionRecheck, client.Decision{}))(y.t)
		equal(y.t, id+" is stale", call.Stale, y.given[id].csv != y.answer().csv)
		y.checkAnswer(id, call.State, y.given[id])
	}
}

func (y *year) checkAnswer(id string, state messages.State, want answer) {
	y.t.Helper()
	call := y.await(id, state)
	var csv strings.Builder
	must(y.t, y.api.Rows(y.t.Context(), id, client.Preview{Format: tabular.CSV}, &csv))
	equal(y.t, "the answer to "+id, answer{csv.String(), call.Excluded, call.Rejected}, want)
}

func pickOne[T any](random *rand.Rand, from []T) (picked T, found bool) {
	if len(from) == 0 {
		return picked, false
	}
	return from[random.IntN(len(from))], true
}

func (y *year) nextCents() int {
	y.lastCents += 1 + y.random.IntN(50)
	return y.lastCents
}

// applyPlan accepts a run that is held, as a steward who means it would.
func (y *year) applyPlan(quarter int, text, replace string) *planRun {
	run := y.plan(text, replace)
	if run.State == client.LoadHeld {
		run = get(y.api.AcceptLoad(y.t.Context(), run.ID))(y.t)
	}
	equal(y.t, "the run's state", run.State, client.LoadApplied)
	y.runs = append(y.runs, &planRun{id: run.ID, quarter: quarter})
	return y.runs[len(y.runs)-1]
}

// load gives a quarter its file, which replaces any earlier one.
func (y *year) load() {
	quarter := 1 + y.random.IntN(4)
	earlier := y.stored(func(p *premium) bool { return p.quarter == quarter && p.loadedBy != nil })
	var text, replace string
	if len(earlier) > 0 {
		replace = fmt.Sprint("2025-Q", quarter)
	}
	var good, bad []int
	for month := 3*quarter - 2; month <= 3*quarter; month++ {
		good = append(good, y.nextCents())
		text += premiumLine("7777", month, dollars(y.lastCents))
		if y.random.IntN(3) == 0 {
			bad = append(bad, y.nextCents())
			text += premiumLine("7777", month, "?"+dollars(y.lastCents))
		}
	}
	run := y.applyPlan(quarter, text, replace)
	y.t.Logf("run %d loads Q%d with %d rejects, replacing %q", run.id, quarter, len(bad), replace)
	for _, p := range earlier {
		p.replacedBy = run
	}
	for _, r := range y.rejects {
		if r.of.quarter == quarter && r.counts() {
			r.closedBy = run
		}
	}
	for _, cents := range good {
		y.premiums = append(y.premiums, &premium{quarter: quarter, cents: cents, loadedBy: run})
	}
	for _, cents := range bad {
		y.rejects = append(y.rejects, &reject{cents: cents, of: run})
	}
}

// openRejectsOfOneRun are all that a run has, or none.
func (y *year) openRejectsOfOneRun() []*reject {
	open := slices.DeleteFunc(slices.Clone(y.rejects), func(r *reject) bool { return !r.isOpen() })
	picked, _ := pickOne(y.random, open)
	return slices.DeleteFunc(open, func(r *reject) bool { return r.of != picked.of })
}

func (y *year) correct() {
	open := y.openRejectsOfOneRun()
	if len(open) == 0 {
		return
	}
	var file strings.Builder
	must(y.t, y.api.RejectsFile(y.t.Context(), open[0].of.id, true, &file))
	corrected := file.String()
	for _, r := range open {
		corrected = strings.Replace(corrected, "?"+dollars(r.cents), " "+dollars(r.cents), 1)
	}
	run := y.applyPlan(open[0].of.quarter, corrected, "")
	y.t.Logf("run %d corrects run %d", run.id, open[0].of.id)
	for _, r := range open {
		r.closedBy = run
		y.premiums = append(y.premiums, &premium{quarter: run.quarter, cents: r.cents, loadedBy: run})
	}
}

func (y *year) dismiss() {
	open := y.openRejectsOfOneRun()
	if len(open) == 0 {
		return
	}
	dismissal := client.Dismissal{NotARecord: y.random.IntN(2) == 0}
	y.t.Logf("the rejects of run %d are dismissed: %+v", open[0].of.id, dismissal)
	get(y.api.Dismiss(y.t.Context(), open[0].of.id, dismissal))(y.t)
	for _, r := range open {
		r.dismissed, r.notARecord = true, dismissal.NotARecord
	}
}

// undo backs out the last run of a quarter, which later runs of other quarters do not prevent.
func (y *year) undo() {
	picked, found := pickOne(y.random, y.runs)
	if !found {
		return
	}
	var last *planRun
	for _, run := range y.runs {
		if run.quarter == picked.quarter {
			last = run
		}
	}
	y.t.Logf("run %d is undone, unless it has changed: %v", last.id, last.changed)
	_, err := y.api.UndoFeed(y.t.Context(), "auto-statplan", last.id)
	if last.changed {
		refused(y.t, err, http.StatusConflict)
		return
	}
	must(y.t, err)
	last.undone = true
	y.runs = slices.DeleteFunc(y.runs, func(run *planRun) bool { return run.undone })
}

func (y *year) changeBySQL() {
	row, found := pickOne(y.random, y.stored(func(p *premium) bool { return p.cents > 1000 && !p.invalid }))
	if !found || y.random.IntN(4) == 0 {
		row = &premium{quarter: 1 + y.random.IntN(4), cents: y.nextCents()}
		y.premiums = append(y.premiums, row)
		const insert = `INSERT INTO personal_auto_policy (company_code, state, accounting_date, premium_amount)
			VALUES ('1', 'ND', '2025-%d-15', %s)`
		y.exec(fmt.Sprintf(insert, 3*row.quarter, dollars(row.cents)))
		return
	}
	where := " WHERE premium_amount = " + dollars(row.cents)
	change := fmt.Sprintf("vin = 'V%d'", y.nextCents())
	switch kind := y.random.IntN(3); {
	case kind == 0:
		row.cents = y.lastCents
		change = "premium_amount = " + dollars(row.cents)
	case kind == 1 && row.loadedBy == nil:
		row.invalid = true
		change = "state = 'nd'"
	case kind == 1:
		row.invalid = true
		change = "months_covered = 0"
	}
	y.t.Logf("SQL sets %s%s", change, where)
	y.exec("UPDATE personal_auto_policy SET " + change + where)
	if row.loadedBy != nil {
		row.loadedBy.changed = true
	}
}

// ask has a filing or a node's call answered. The model keeps watching the last three.
func (y *year) ask() {
	if y.random.IntN(2) == 0 {
		y.askByNode()
		return
	}
	id := fmt.Sprint("letter-", len(y.given))
	get(y.api.OpenFiling(y.t.Context(), client.FilingRequest{ID: id, Pattern: premiumByQuarter}))(y.t)
	y.pass(id, messages.StateOffered, messages.ActionApprove)
	y.watch(id)
	y.send(id)
}

func (y *year) askByNode() {
	id := fmt.Sprint("call-", len(y.given))
	y.publish(&messages.Call{ID: id, Version: 1, Pattern: &premiumByQuarter})
	y.pass(id, messages.StateOffered, messages.ActionApprove)
	y.watch(id)
	y.send(id)
}

func (y *year) watch(id string) {
	y.watched = append(y.watched[max(0, len(y.watched)-2):], id)
}

func (y *year) send(id string) {
	y.t.Logf("%s is answered", id)
	y.given[id] = y.answer()
	held := y.await(id, messages.StateHeld)
	if held.Filing {
		get(y.api.File(y.t.Context(), id, client.FileDecision{Digest: held.Digest, Attestor: "An Officer", Format: tabular.CSV}))(y.t)
		return
	}
	y.pass(id, messages.StateHeld, messages.ActionSend)
	eventually(y.t, func() error {
		delivery, err := y.node.Result(y.t.Context(), y.published(id), patience)
		if err == nil && delivery.Digest != held.Digest {
			return fmt.Errorf("the node has run %d of %s", delivery.Manifest.Run, id)
		}
		return err
	})
	delivery, csv := y.receive(id)
	equal(y.t, "what the node has", answer{csv, delivery.Excluded, delivery.Rejected}, y.given[id])
	y.await(id, messages.StateReceived)
}

func (y *year) rerun() {
	if id, found := pickOne(y.random, y.watched); found {
		y.pass(id, get(y.api.Call(y.t.Context(), id, 0))(y.t).State, messages.ActionRerun)
		y.send(id)
	}
}

// restore loses a change, and gets back the call that was answered after it.
func (y *year) restore() {
	dump := filepath.Join(y.t.TempDir(), "dump")
	y.runTool("pg_dump", "--format=custom", "--no-sync", "--file", dump, y.db.SuperuserURL)
	y.exec(`INSERT INTO personal_auto_policy (state, accounting_date, premium_amount) VALUES ('ND', '2025-02-15', 7.77)`)
	y.premiums = append(y.premiums, &premium{quarter: 1, cents: 777})
	y.askByNode()
	lost := y.watched[len(y.watched)-1]
	y.awaitEvents(lost, "offered approved running held sent received")

	y.t.Log("the database is restored")
	y.stop()
	server := localtest.Postgres(y.t).SuperuserURL()
	localtest.Exec(y.t, server, "DROP DATABASE "+get(pgx.ParseConfig(y.db.AdminURL))(y.t).Database+" WITH (FORCE)")
	y.runTool("pg_restore", "--create", "--dbname", server, dump)
	y.premiums = y.premiums[:len(y.premiums)-1]
	y.start()
	// The stream has the call's events and pages, and only the node has its pattern.
	y.await(lost, messages.StateReceived)
	must(y.t, y.node.Resend(y.t.Context(), y.published(lost)))
	y.awaitCall(lost, func(call *client.Call) bool { return call.Pattern != nil })
}

func (y *year) runTool(name string, args ...string) {
	output, err := exec.Command(filepath.Join(localtest.Postgres(y.t).BinDir(), name), args...).CombinedOutput()
	if err != nil {
		y.t.Fatalf("%s: %v\n%s", name, err, output)
	}
}
