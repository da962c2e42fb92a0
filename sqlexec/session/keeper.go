package session

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
)

const (
	beatInterval = 500 * time.Millisecond
	// claimLease is how long a silent keeper's claims are honoured.
	claimLease  = 10 * time.Second
	claimPrefix = "/* datacall runs "
)

var (
	//go:embed unclaimed.sql
	unclaimedSQL string
	//go:embed scratch.sql
	scratchSQL string
)

// keeper watches a role's running patterns from a connection of its own. That is
// on the same role, so it needs no special right to end them.
//
// Each of its queries opens with a comment that claims their pids, which other
// sandboxes read in pg_stat_activity. A pattern could write the same comment, but
// only a live client can keep starting new transactions.
type keeper struct {
	Own *Link
	// superior is the worker's role, if it is a member of this one, or else nil.
	// It takes over from a pattern that keeps ending its own role's other sessions.
	superior     *Link
	scratchBytes int64
	lease        time.Duration
	stop         func()

	claimsMutex sync.Mutex
	claims      map[uint32]context.CancelCauseFunc
}

func startKeeper(own, superior *Link, scratchBytes int64) *keeper {
	k := &keeper{Own: own, superior: superior, scratchBytes: scratchBytes, lease: claimLease, claims: map[uint32]context.CancelCauseFunc{}}
	ctx, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() { k.beat(ctx) })
	k.stop = func() {
		cancel()
		beating.Wait()
	}
	return k
}

func (k *keeper) close() {
	k.stop()
	k.Own.Disconnect()
}

// claim keeps other sandboxes from reaping a backend, and lets this one abort its run.
func (k *keeper) claim(pid uint32, abort context.CancelCauseFunc) (release func()) {
	k.claimsMutex.Lock()
	defer k.claimsMutex.Unlock()
	k.claims[pid] = abort
	return func() {
		k.claimsMutex.Lock()
		defer k.claimsMutex.Unlock()
		delete(k.claims, pid)
	}
}

// ClaimIdle is claim for a backend that runs no pattern.
func (k *keeper) ClaimIdle(pid uint32) (release func()) { return k.claim(pid, func(error) {}) }

func (k *keeper) claimed() map[uint32]context.CancelCauseFunc {
	k.claimsMutex.Lock()
	defer k.claimsMutex.Unlock()
	return maps.Clone(k.claims)
}

func (k *keeper) beat(ctx context.Context) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			k.checkScratch(ctx)
		}
	}
}

// checkScratch doubles as the heartbeat. If it fails, the next beat tries again.
func (k *keeper) checkScratch(ctx context.Context) {
	claims := k.claimed()
	if len(claims) == 0 {
		return
	}
	writers, _ := ask(ctx, k, pgx.RowTo[uint32], scratchSQL, slices.Collect(maps.Keys(claims)), k.scratchBytes)
	for _, pid := range writers {
		claims[pid](findings.Errorf("the scratch tables passed the limit of %s", humanize.IBytes(uint64(k.scratchBytes))))
	}
}

// ask runs a query that is safe to repeat, with the keeper's claims before it.
func ask[T any](ctx context.Context, k *keeper, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	found, err := Query(ctx, k.Own, scan, k.claimComment()+sql, args...)
	if err != nil && k.superior != nil && !fault.ServerIsDown(err) {
		return Query(ctx, k.superior, scan, k.claimComment()+sql, args...)
	}
	return found, err
}

func (k *keeper) claimComment() string {
	var comment strings.Builder
	comment.WriteString(claimPrefix)
	for pid := range k.claimed() {
		fmt.Fprintf(&comment, "%d ", pid)
	}
	return comment.String() + "*/ "
}

var errStillRunning = errors.New("the backend is still running")

// terminate ends a session's backend and waits until it is gone. If the server
// cannot be reached the backend is left to a later reap.
func (k *keeper) terminate(s *Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), linkTimeout)
	defer cancel()
	pause := backoff.NewExponentialBackOff(backoff.WithInitialInterval(time.Millisecond), backoff.WithMaxInterval(50*time.Millisecond))
	_ = backoff.Retry(func() error {
		signalled, err := ask(ctx, k, pgx.RowTo[bool],
			"SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity($1) WHERE backend_start = $2", s.pid, s.started)
		switch {
		case fault.ServerIsDown(err):
			return backoff.Permanent(err)
		case err != nil:
			// A pattern can end the keeper's sessions, but cannot stop a cancel request.
			_ = s.conn.CancelRequest(ctx)
			return err
		case len(signalled) > 0:
			return errStillRunning
		}
		return nil
	}, backoff.WithContext(pause, ctx))
}

// serverOutlived reports whether the server that ran a backend is still up. It
// asks on a new connection, since an old one survives the start of a shutdown.
func (k *keeper) serverOutlived(b backend) bool {
	fresh := &Link{config: k.Own.config}
	defer fresh.Disconnect()
	// A server on its way down can also drop the new connection, which tells nothing until the next try.
	for range 4 {
		same, err := Query(context.Background(), fresh, pgx.RowTo[bool], "SELECT pg_postmaster_start_time() <= $1", b.started)
		if err == nil || fault.ServerIsDown(err) {
			return err == nil && same[0]
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

// Reap ends the role's transactions that no live keeper claims. It looks twice,
// since a run's first claim comes with the next beat.
func (k *keeper) Reap(ctx context.Context) (int, error) {
	unclaimed := func(toEnd []string) ([]string, error) {
		return ask(ctx, k, pgx.RowTo[string], unclaimedSQL, claimPrefix, k.lease.Seconds(), toEnd, k.Own.config.User)
	}
	suspects, err := unclaimed(nil)
	if err != nil || len(suspects) == 0 {
		return 0, err
	}
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-time.After(4 * beatInterval):
	}
	ended, err := unclaimed(suspects)
	return len(ended), err
}
