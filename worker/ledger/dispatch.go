package ledger

import (
	"context"
	"time"
)

// dispatcher claims one kind's jobs as they come due. While any may be waiting, it takes each
// slot as soon as that is free, so that they go before the new jobs of [Tx.Start].
type dispatcher struct {
	*runner
	// slots counts those that it has taken, and not given to a job.
	slots int
	// backlog is true while there may be due jobs to claim.
	backlog bool
	// saving is true while a job whose lease ran out is unclaimed. That job may have
	// to run alone, so slots are saved up until the dispatcher has them all.
	saving bool

	// scheduled rings when a job is added, and nextLook when the next one comes due.
	scheduled <-chan struct{}
	nextLook  *time.Timer
}

// dispatch returns once ctx has ended, and so has every job that was running.
func (r *runner) dispatch(ctx context.Context) {
	d := &dispatcher{
		runner: r, slots: r.kind.Concurrency, backlog: true,
		scheduled: r.ledger.signals.channel(r.kind.Name), nextLook: time.NewTimer(r.ledger.options.Lease),
	}
	defer d.nextLook.Stop()
	for ctx.Err() == nil {
		if d.backlog && d.slots > 0 {
			d.startDueJobs()
		}
		d.wait(ctx)
	}
	d.awaitRunningJobs()
}

func (d *dispatcher) startDueJobs() {
	for d.take() {
		d.slots++
	}
	found, err := d.ledger.claim(d.work, d.kind, d.slots)
	if err != nil {
		d.ledger.log.Warn().Err(err).Str("job", d.kind.Name).Msg("cannot claim jobs")
		found = claimed{wait: d.ledger.retryDelay(1)}
	}
	for _, job := range found.jobs {
		needed := 1
		if job.alone {
			needed = d.kind.Concurrency
		}
		d.slots -= needed
		d.start(job, needed)
	}
	// If the jobs took every slot, there may be more of them.
	d.backlog = d.slots == 0
	d.saving = found.overdue
	if !d.saving {
		d.release(d.slots)
		d.slots = 0
	}
	d.nextLook.Reset(found.wait)
}

// wait returns when there may be something to claim, or a slot to claim it with.
func (d *dispatcher) wait(ctx context.Context) {
	var freed <-chan struct{}
	if d.backlog || d.saving {
		freed = d.free
	}
	select {
	case <-freed:
		d.slots++
		if d.slots == d.kind.Concurrency {
			d.backlog = true
		}
	case <-d.scheduled:
		d.backlog = true
	case <-d.nextLook.C:
		d.backlog = true
	case <-ctx.Done():
	}
}

// awaitRunningJobs interrupts those that outlast their grace.
func (d *dispatcher) awaitRunningJobs() {
	graceOver := time.AfterFunc(d.kind.Grace, d.interrupt)
	defer graceOver.Stop()
	for range d.kind.Concurrency - d.slots {
		<-d.free
	}
}
