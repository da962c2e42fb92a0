//go:build unix

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// Each of dump, baseBackup and laggingStandby keeps the database as it is now,
// and returns a function that takes it back there while the workers run.

func (s *stage) dump() (restore func()) {
	file := filepath.Join(s.t.TempDir(), "hds.dump")
	s.runTool("pg_dump", "--format=custom", "--compress=0", "--no-sync", "--file", file, s.db.SuperuserURL)
	return func() {
		s.dropDatabase()
		restored := get(url.Parse(s.postgres.SuperuserURL()))(s.t)
		restored.Path = "restored"
		localtest.Exec(s.t, s.postgres.SuperuserURL(), `CREATE DATABASE restored OWNER hds_admin`)
		s.runTool("pg_restore", "--single-transaction", "--dbname", restored.String(), file)
		localtest.Exec(s.t, s.postgres.SuperuserURL(), `ALTER DATABASE restored RENAME TO hds`)
	}
}

func (s *stage) dropDatabase() {
	localtest.Exec(s.t, s.postgres.SuperuserURL(), `DROP DATABASE IF EXISTS hds WITH (FORCE)`)
}

func (s *stage) runTool(name string, args ...string) {
	s.t.Helper()
	output, err := exec.Command(filepath.Join(s.postgres.BinDir(), name), args...).CombinedOutput()
	must(s.t, unless(err == nil, "%s: %v\n%s", name, err, output))
}

// baseBackup gives a server with the same identity and timeline, as a copy of the disk does.
func (s *stage) baseBackup() (restore func()) {
	dir := s.t.TempDir()
	must(s.t, s.postgres.Backup(s.t.Context(), dir))
	return func() {
		must(s.t, s.postgres.Crash())
		s.switchTo(s.startPostgres(dir))
	}
}

// laggingStandby is a streaming replica that has lost its primary.
func (s *stage) laggingStandby() (failOver func()) {
	dir := s.t.TempDir()
	must(s.t, s.postgres.BackupAsStandby(s.t.Context(), dir))
	standby := s.startPostgres(dir)
	awaitOnStandby := func(condition string, args ...any) {
		eventually(s.t, func() error {
			return unless(localtest.Value[bool](s.t, standby.SuperuserURL(), "SELECT "+condition, args...), "not yet: %s", condition)
		})
	}
	written := localtest.Value[string](s.t, s.postgres.SuperuserURL(), `SELECT pg_current_wal_flush_lsn()::text`)
	awaitOnStandby(`pg_last_wal_replay_lsn() >= $1::text::pg_lsn AND EXISTS (SELECT FROM pg_stat_wal_receiver)`, written)
	localtest.Exec(s.t, standby.SuperuserURL(), `ALTER SYSTEM SET primary_conninfo = ''`)
	localtest.Exec(s.t, standby.SuperuserURL(), `SELECT pg_reload_conf()`)
	awaitOnStandby(`NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
	return func() {
		must(s.t, s.postgres.Crash())
		// The address moves first, so that the workers meet a server that is still read-only.
		s.switchTo(standby)
		s.anyWorker().awaitProbe(http.StatusServiceUnavailable)
		localtest.Exec(s.t, standby.SuperuserURL(), `SELECT pg_promote()`)
	}
}

func (s *stage) startPostgres(dir string) *local.Postgres {
	postgres := get(local.StartPostgres(s.t.Context(), local.PostgresOptions{Dir: dir}))(s.t)
	s.t.Cleanup(func() { must(s.t, errors.Join(postgres.Crash(), postgres.Stop())) })
	return postgres
}

func (s *stage) switchTo(postgres *local.Postgres) {
	s.postgres = postgres
	for _, proxy := range s.toPostgres {
		proxy.Stop()
		proxy.Upstream = fmt.Sprint("127.0.0.1:", postgres.Port())
		eventually(s.t, proxy.Start)
	}
}

// loseTime has a result sent and withheld, and then takes the database back to before that.
func (s *stage) loseTime(goBack func()) {
	id := s.sendOne()
	s.withhold(id)
	goBack()
	s.awaitWorkers()
	s.resume(id)
}

// resendAll is a node that asks for everything again, and returns once the carrier has answered.
func (s *stage) resendAll() {
	const resent = `SELECT count(DISTINCT subject) FROM datacall.audit WHERE action = 'resend' AND actor = 'node'`
	for _, c := range s.calls {
		must(s.t, s.node.Resend(s.t.Context(), node.Published{Org: org, CallID: c.id}))
	}
	s.await(resent, len(s.calls))
	s.await(`SELECT count(*) FROM datacall.outbox`, 0)
}

func (s *stage) expectReported(parts ...string) {
	s.t.Helper()
	config := s.config()
	config.NATS.URL = ""
	response, err := http.Get("http://" + s.workers[0].address + "/metrics")
	must(s.t, err)
	defer response.Body.Close()
	reported := fmt.Sprint(worker.Doctor(s.t.Context(), config).Findings, string(get(io.ReadAll(response.Body))(s.t)))
	for _, part := range parts {
		must(s.t, unless(strings.Contains(reported, part), "neither doctor nor the metrics say %q:\n%.3000s", part, reported))
	}
}

func TestDecisionsAreTakenBackAfterTheDatabaseGoesBackInTime(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(*stage) func(){
		"dump": (*stage).dump, "base backup": (*stage).baseBackup, "lagging standby": (*stage).laggingStandby,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			s.serveRoster()
			s.startWorker("DATACALL_POLICY_RULES=[{gates: [approve], any_pattern: true}]")
			send := func(c call) {
				s.decide(s.shown(c.id, messages.StateHeld), messages.ActionSend)
				s.administer(func(ctx context.Context) error { return s.compareRows(ctx, c) })
			}
			withheld := small(1)
			corrected := small(2)
			sentLater := small(3)
			lost := large(4)
			lostWhileHeld := small(5)
			s.publish(withheld, corrected, sentLater)
			send(withheld)
			send(corrected)
			s.shown(sentLater.id, messages.StateHeld)

			goBack := keep(s)
			s.withhold(withheld.id)
			s.decide(s.shown(corrected.id, messages.StateSent), messages.ActionRerun)
			s.publish(lost, lostWhileHeld)
			for _, c := range []call{corrected, sentLater, lost} {
				send(c)
			}
			s.shown(lostWhileHeld.id, messages.StateHeld)
			s.await(`SELECT count(*) FROM datacall.outbox`, 0)
			goBack()

			s.awaitWorkers()
			s.shown(withheld.id, messages.StateWithheld)
			s.shown(lostWhileHeld.id, messages.StateFailed)
			s.await(`SELECT count(*) FROM datacall.call_outcomes WHERE state = 'sent' AND bundle IS NOT NULL AND NOT paused`, 3)
			s.await(`SELECT count(*) FROM datacall.call_versions WHERE body_digest = ''`, 0)
			s.expectReported("restored or failed over (calls recovered: 5; in doubt: 0)", "datacall_policy_paused 0")

			// What was copied back can be published again, and the next run takes a new number.
			s.wipeOutStream()
			s.administer(func(ctx context.Context) error { return s.compareRows(ctx, lost) })
			s.resendAll()
			s.decide(s.shown(corrected.id, messages.StateSent), messages.ActionRerun)
			must(t, unless(s.shown(corrected.id, messages.StateHeld).Run == 3, "a run's number was used again"))
			s.finishCalls()
			s.verifyAgreement()
		})
	}
}

func TestNoRowIsPublishedUntilAPersonSaysSoIfTheStreamIsLostToo(t *testing.T) {
	t.Parallel()
	t.Run("dump", func(t *testing.T) { restoreWithoutTheStream(t, (*stage).dump) })
	t.Run("copy of the disk", func(t *testing.T) { restoreWithoutTheStream(t, (*stage).baseBackup) })
}

func restoreWithoutTheStream(t *testing.T, keep func(*stage) func()) {
	t.Parallel()
	s := newStage(t)
	s.serveRoster()
	s.startWorker()
	withheld, kept := s.sendOne(), s.sendOne()
	restore := keep(s)
	s.withhold(withheld)
	sentLater := s.sendOne()
	s.withhold(sentLater)
	s.dropDatabase()
	s.wipeOutStream()
	restore()

	s.awaitWorkers()
	s.shown(sentLater, messages.StateHeld)
	s.resendAll()
	for _, id := range []string{withheld, kept, sentLater} {
		must(t, s.checkOffTheStream(t.Context(), id))
	}
	s.expectReported("could not say what had been decided", "sent results are paused", "datacall_paused_results 2",
		"datacall_policy_paused 1")

	s.decide(s.shown(kept, messages.StateSent), messages.ActionSend)
	s.expectReported("datacall_paused_results 1", "datacall_policy_paused 1")
	s.resume(withheld, sentLater)
	s.sendOne()
	s.verifyAgreement()
}

// A server that is restored from a copy of its disk looks like one that was restarted, so calls go on while the broker is down.
func TestDecisionsMadeOnARestoredDiskGiveWayToTheStream(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.startWorker("DATACALL_POLICY_RULES=[{gates: [approve], any_pattern: true}]")
	sentTwice, declined := small(1), small(2)
	s.publish(sentTwice, declined)
	held := []*client.Call{s.shown(sentTwice.id, messages.StateHeld), s.shown(declined.id, messages.StateHeld)}
	restore := s.baseBackup()
	s.decide(held[0], messages.ActionSend)
	s.withhold(sentTwice.id)
	s.decide(held[1], messages.ActionLike)
	s.await(`SELECT count(*) FROM datacall.outbox`, 0)
	must(t, s.broker.Stop())
	restore()

	s.decide(held[0], messages.ActionSend)
	s.decide(held[1], messages.ActionDecline)
	s.withheld = append(s.withheld, declined.id)
	s.startBroker()
	s.awaitWorkers()
	s.shown(sentTwice.id, messages.StateWithheld)
	s.await(`SELECT count(*) FROM datacall.audit WHERE action = 'void'`, 2)
	must(t, unless(s.shown(declined.id, messages.StateDeclined).Liked, "the like was lost"))
	s.verifyAgreement()
}

func TestStopReachesARunOnAnotherWorker(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	s := &stage{rig: r}
	s.appointReviewer()
	s.startWorker()
	s.publish(call{id: "endless", pattern: "SELECT pg_sleep(600)"})
	s.await(sleeping, 1)
	get(s.apiOf(s.startWorker()).Decide(t.Context(), "endless", messages.ActionStop, client.Decision{}))(t)
	s.await(sleeping, 0)
	s.verify()
}
