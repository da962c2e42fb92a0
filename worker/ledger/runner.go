package ledger

import (
	"context"
	"sync"
	"time"
)

// Run does jobs of the given kinds until ctx ends. It then gives running jobs
// their grace, hands back the unfinished ones, and returns.
func (l *Ledger) Run(ctx context.Context, kinds ...Kind) {
	// Leases and signals outlast ctx, for the jobs that are finishing.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var support, dispatchers sync.WaitGroup
	held := &leases{ledger: l, jobs: map[*Job]*lease{}}
	support.Go(func() { held.keep(background) })
	support.Go(func() { l.listen(background) })
	support.Go(func() { l.broadcast(background) })
	runners := map[string]*runner{}
	for _, kind := range kinds {
		l.metrics.announce(kind.Name)
		r := &runner{ledger: l, kind: kind, held: held, free: make(chan struct{}, kind.Concurrency)}
		r.work, r.interrupt = context.WithCancel(background)
		runners[kind.Name] = r
		dispatchers.Go(func() { r.dispatch(ctx) })
	}
	l.runners.Store(&runners)
	<-ctx.Done()
	dispatchers.Wait()
	stop()
	support.Wait()
}

// runner runs this worker's jobs of one kind.
type runner struct {
	ledger *Ledger
	kind   Kind
	held   *leases
	// work ends when the grace is over.
	work      context.Context
	interrupt func()
	// free has an entry for each slot that neither a job nor dispatch holds.
	free chan struct{}
}

// takeSlot returns the kind's runner, with one of its slots, or nil if none is free.
func (l *Ledger) takeSlot(kind string) *runner {
	if runners := l.runners.Load(); runners != nil && (*runners)[kind] != nil && (*runners)[kind].take() {
		return (*runners)[kind]
	}
	return nil
}

func (r *runner) take() bool {
	select {
	case <-r.free:
		return true
	default:
		return false
	}
}

func (r *runner) release(slots int) {
	for range slots {
		r.free <- struct{}{}
	}
}

func (r *runner) start(job *Job, slots int) {
	go func() {
		r.attempt(job)
		r.release(slots)
	}()
}

// dispatch claims jobs as they come due. While any may be waiting it takes each
// slot as it is freed, so that they go before those of [Tx.Start].
func (r *runner) dispatch(ctx context.Context) {
	l, all := r.ledger, r.kind.Concurrency
	woken, timer := l.signals.channel(r.kind.Name), time.NewTimer(l.options.Lease)
	defer timer.Stop()
	inHand := all
	backlog := true
	overdue := false
	for ctx.Err() == nil {
		if backlog && inHand > 0 {
			for r.take() {
				inHand++
			}
			found, err := l.claim(r.work, r.kind, inHand)
			if err != nil {
				l.log.Warn().Err(err).Str("job", r.kind.Name).Msg("cannot claim jobs")
				found = claimed{wait: l.retryDelay(1)}
			}
			for _, job := range found.jobs {
				slots := 1
				if job.alone {
					slots = all
				}
				inHand -= slots
				r.start(job, slots)
			}
			// An overdue job may be one that needs every slot.
			backlog, overdue = inHand == 0, found.overdue
			if !overdue {
				r.release(inHand)
				inHand = 0
			}
			timer.Reset(found.wait)
		}
		var freed chan struct{}
		if backlog || overdue {
			freed = r.free
		}
		select {
		case <-freed:
			inHand++
			backlog = backlog || inHand == all
		case <-woken:
			backlog = true
		case <-timer.C:
			backlog = true
		case <-ctx.Done():
		}
	}
	defer time.AfterFunc(r.kind.Grace, r.interrupt).Stop()
	for range all - inHand {
		<-r.free
	}
}
