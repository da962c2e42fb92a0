//go:build unix

package faults

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
)

// tripwire is a proxy that kills a worker when a given message passes, so that
// the product needs no hooks for being killed at an exact step.
type tripwire struct {
	mark []byte
	// reply watches what the server sends, and not what the worker does.
	reply bool
	// deliver lets the marked message reach its receiver, with the worker already dead.
	deliver bool
	// remaining counts marks down to the fatal one.
	remaining atomic.Int32
	victim    atomic.Pointer[os.Process]
}

func (w *tripwire) arm(victim *process, nth int) {
	w.victim.Store(victim.cmd.Process)
	w.remaining.Store(int32(nth))
}

// through returns target's URL by way of the tripwire.
func (w *tripwire) through(t *testing.T, target string) string {
	listener := get(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	address := get(url.Parse(target))(t)
	upstream := address.Host
	go func() {
		for {
			worker, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", upstream); err == nil {
				go w.pipe(server, worker, !w.reply)
				go w.pipe(worker, server, w.reply)
			}
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func (w *tripwire) pipe(to, from net.Conn, watched bool) {
	defer to.(*net.TCPConn).CloseWrite() //nolint:errcheck // Either end may be gone already.
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if at := w.fatalMark(buffer[:n], watched); at >= 0 {
			_ = w.victim.Load().Kill()
			err = io.EOF
			if !w.deliver {
				n = at
			}
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

// fatalMark counts the marks in data, and returns where the fatal one starts, or -1.
func (w *tripwire) fatalMark(data []byte, watched bool) int {
	for at := range data {
		if watched && bytes.HasPrefix(data[at:], w.mark) && w.remaining.Add(-1) == 0 {
			return at
		}
	}
	return -1
}

func TestKilledAroundEachCommitAckAndPublish(t *testing.T) {
	t.Parallel()
	// pgx names a prepared statement after its text.
	commit := fmt.Sprintf("%x", sha256.Sum256([]byte("COMMIT")))[:48]

	for _, point := range []struct {
		name, mark     string
		nats, reply    bool
		deliver        bool
		marksInOneCall int
	}{
		// The commits record the call and claim its run, announce its start, since it is slow, and record its result.
		{name: "before commit", mark: commit, marksInOneCall: 3},
		{name: "after commit", mark: "COMMIT\x00", reply: true, marksInOneCall: 3},
		{name: "before ack", mark: "PUB $JS.ACK.", nats: true, marksInOneCall: 1},
		{name: "after ack", mark: "PUB $JS.ACK.", nats: true, deliver: true, marksInOneCall: 1},
		// Five events, a page and the manifest.
		{name: "before publish", mark: "PUB datacall.acme.out.", nats: true, marksInOneCall: 7},
		{name: "after publish", mark: "PUB datacall.acme.out.", nats: true, deliver: true, marksInOneCall: 7},
	} {
		t.Run(point.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
			wire := &tripwire{mark: []byte(point.mark), reply: point.reply, deliver: point.deliver}
			if point.nats {
				r.natsURL = wire.through(t, r.natsURL)
			} else {
				r.workerURL = wire.through(t, r.workerURL)
			}
			// A recheck's commit would be counted among the call's.
			worker := r.startWorker("DATACALL_CALLS_RECHECK_INTERVAL=1h")
			for nth := 1; nth <= point.marksInOneCall; nth++ {
				r.await(`SELECT count(*) FROM datacall.outbox`, 0)
				r.await(`SELECT count(*) FROM datacall.jobs WHERE kind <> 'relay' AND (leased OR due_at <= now())`, 0)
				wire.arm(worker, nth)
				c := slow(nth, 100*time.Millisecond)
				r.publish(c)
				worker.awaitExit()
				worker.start()
				eventually(t, func() error { return r.compare(c) })
			}
			r.verify()
		})
	}
}

func TestCallThatKillsEveryWorkerEndsAsFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	wire := &tripwire{mark: []byte("poison")}
	r.patternURL = wire.through(t, r.patternURL)
	worker := r.startWorker("DATACALL_CALLS_ATTEMPTS=4")
	// It runs beside the poison, and must not be taken down with it.
	bystander := small(1)
	bystander.pattern = "DO $$ BEGIN PERFORM pg_sleep(2); END $$; " + bystander.pattern
	r.publish(bystander)
	r.await(sleeping, 1)
	wire.arm(worker, 1)
	r.publish(call{id: "bad", pattern: "SELECT 'poison'"})
	deaths := 0
	eventually(t, func() error {
		if worker.dead() {
			deaths++
			worker.launch()
			wire.arm(worker, 1)
		}
		failed, err := r.count(`SELECT count(*) FROM datacall.call_outcomes WHERE convert_from(report, 'UTF8') LIKE '%died or froze%'`)
		return errors.Join(err, unless(failed == 1, "the call has not failed after %d deaths", deaths))
	})
	must(t, unless(deaths == 4, "the worker died %d times, want 4", deaths))
	r.verify()
}
