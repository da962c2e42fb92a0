package ledger

import (
	"context"
	"sync"
)

// Run does jobs of the given kinds until ctx ends. It then gives running jobs
// their grace, hands back the unfinished ones, and returns.
func (l *Ledger) Run(ctx context.Context, kinds ...Kind) {
	// Leases and signals outlast ctx, for the jobs that are finishing.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var support, dispatchers sync.WaitGroup
	leases := &leaseKeeper{ledger: l, jobs: map[*Job]*lease{}}
	support.Go(func() { leases.renewUntilDone(background) })
	support.Go(func() { l.listen(background) })
	support.Go(func() { l.broadcast(background) })
	runners := map[string]*runner{}
	for _, kind := range kinds {
		l.metrics.announce(kind.Name)
		r := &runner{ledger: l, kind: kind, leases: leases, free: make(chan struct{}, kind.Concurrency)}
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
	leases *leaseKeeper
	// work ends when the grace is over.
	work      context.Context
	interrupt func()
	// free has an entry for each slot that neither a job nor dispatch holds.
	free chan struct{}
}

// takeSlot returns the kind's runner, with one of its slots, or nil if none is free.
func (l *Ledger) takeSlot(kind string) *runner {
	runners := l.runners.Load()
	if runners == nil {
		return nil
	}
	r := (*runners)[kind]
	if r == nil || !r.take() {
		return nil
	}
	return r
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
