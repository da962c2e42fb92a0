package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

const writeSessions = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
	AND application_name LIKE 'datacall write %'`

func TestQueueOfOneTableHoldsUpNoOtherAndCanBeStopped(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Loads.Concurrency = 2 })
	c.exec(`CREATE TABLE busy (n int); CREATE TABLE free (n int)`)
	_, first := c.pausedLoad(t.Context())
	c.awaitCount(writeSessions, 1)
	_, second := c.pausedLoad(t.Context())
	rest, third := c.pausedLoad(t.Context())
	c.wantRun(c.loadCSV("free", bulk.Insert, "n\n1\n"), "applied 1 1 0 0 0 / 1 0 0")

	// This worker's only slot waits for the table that the other worker has.
	c.start(func(config *worker.Config) { config.Loads.Concurrency = 1 })
	interrupted, interrupt := context.WithCancel(t.Context())
	_, fourth := c.pausedLoad(interrupted)
	c.awaitCount(writeSessions, 2)
	c.wantRun(c.loadCSV("free", bulk.Insert, "n\n2\n"), "applied 1 1 0 0 0 / 1 0 0")
	interrupt()
	refused(t, <-fourth, http.StatusServiceUnavailable, "stopped by admin", "nothing was loaded")

	refused(t, errorOf(c.as("vi", client.Viewer).StopLoad(t.Context(), 1)), http.StatusForbidden)
	equal(t, "a waiting run", get(c.api.StopLoad(t.Context(), 2))(t).State, client.LoadFailed)
	refused(t, <-second, http.StatusConflict, "stopped by admin")
	equal(t, "a reading run", get(c.api.StopLoad(t.Context(), 1))(t).State, client.LoadFailed)
	refused(t, <-first, http.StatusConflict, "stopped by admin")

	fmt.Fprintln(rest, 7)
	rest.Close()
	must(t, <-third)
	c.wantRows(`TABLE busy`, "7")
	refused(t, errorOf(c.api.StopLoad(t.Context(), 3)), http.StatusConflict, "is applied")
}

func TestDecisionsGoOnWithoutTheirRequest(t *testing.T) {
	c := newAgentsFeed(t, "threshold: 0")
	c.feedText("agents", agentFile(1, 1))
	held := c.feedText("agents", agentFile(1, 3))
	blocker := localtest.Connect(t, c.db.AdminURL)
	hangUpOn := func(decide func(ctx context.Context) error, wantRows int) {
		get(blocker.Exec(t.Context(), `BEGIN; LOCK openidl_base.agent IN SHARE MODE`))(t)
		ctx, hangUp := context.WithCancel(t.Context())
		answer := make(chan error, 1)
		go func() { answer <- decide(ctx) }()
		c.awaitCount(waitingForLocks, 1)
		hangUp()
		refused(t, <-answer, http.StatusServiceUnavailable, "outcome is unknown")
		get(blocker.Exec(t.Context(), `COMMIT`))(t)
		c.awaitCount(`SELECT count(*) FROM openidl_base.agent`, wantRows)
	}
	hangUpOn(func(ctx context.Context) error { return errorOf(c.api.AcceptLoad(ctx, held.ID)) }, 3)
	hangUpOn(func(ctx context.Context) error { return errorOf(c.api.UndoFeed(ctx, "agents", held.ID)) }, 1)
	hangUpOn(func(ctx context.Context) error {
		return errorOf(c.api.DeleteRecords(ctx, "agent", "agent_no=1", false))
	}, 0)
}

func TestPausedReadersKeepNoConnectionAndLoseNothing(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.Ledger.Connections = 2 })
	c.exec(`CREATE VIEW big AS SELECT repeat('x', 9999) AS x FROM generate_series(1, 2000); CREATE TABLE small (n int)`)
	var paused []io.Reader
	for range 2 {
		reader, writer := io.Pipe()
		go func() {
			writer.CloseWithError(c.api.Records(t.Context(), "big", "cql.allRecords=1", tabular.CSV, writer))
		}()
		get(io.ReadFull(reader, make([]byte, len("x\n"))))(t)
		paused = append(paused, reader)
	}
	c.wantRun(c.loadCSV("small", bulk.Insert, "n\n1\n"), "applied 1 1 0 0 0 / 1 0 0")
	c.exec(`DROP VIEW big`) // It waits for any reader's lock.
	for _, reader := range paused {
		equal(t, "bytes", get(io.Copy(io.Discard, reader))(t), 2000*10_000)
	}
}

func TestUploadsAndRequestsAreBounded(t *testing.T) {
	c := newCarrier(t, func(config *worker.Config) { config.API.MaxUpload, config.Loads.WorkMem = 100, "9MB" })
	c.exec(`CREATE TABLE note (n int, memory text DEFAULT current_setting('work_mem'))`)
	large := numbered("n\n", "%d", 1, 100)
	for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
		_, err := c.api.Load(t.Context(), "note", client.Upload{Name: "n.csv", Body: body}, client.LoadOptions{})
		refused(t, err, http.StatusRequestEntityTooLarge, "api.max_upload")
	}
	c.loadCSV("note", bulk.Insert, "n\n1\n")
	c.wantRows(`TABLE note`, "1,9MB")

	other := get(c.api.CreateToken(t.Context(), client.Caller{Name: "other", Role: client.Viewer}))(t).Secret
	c.start(func(config *worker.Config) { config.API.RequestsPerSecond = 2 })
	calm := get(client.New(c.url, other, ""))(t)
	defer calm.Close()
	get(calm.Feeds(t.Context()))(t)
	answers := make([]error, 40)
	var flood sync.WaitGroup
	for i := range answers {
		flood.Go(func() { answers[i] = errorOf(c.api.Feeds(t.Context())) })
	}
	get(calm.Feeds(t.Context()))(t)
	flood.Wait()
	refused(t, errors.Join(answers...), http.StatusTooManyRequests, "api.requests_per_second")
}
