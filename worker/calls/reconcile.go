package calls

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker/calls/history"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/notify"
)

// Stream is the carrier's out stream.
type Stream interface {
	// Events fails with [streams.ErrUnreadable] if the broker does not let the worker read them.
	Events(ctx context.Context, first, last uint64) ([]streams.Stored, error)
	Last(ctx context.Context, subject string) (streams.Stored, error)
	Subjects(ctx context.Context, filter string) (map[string]uint64, error)
	Purge(ctx context.Context, subjectPrefix string) error
	// Capacity is the size of the largest result that the stream could hold.
	Capacity(ctx context.Context) int64
}

// recoveringAtOnce bounds the calls that are recovered side by side. Every call waits until the last is done.
const recoveringAtOnce = 4

// recovery is one comparison of the ledger with the stream.
type recovery struct {
	*Service
	gap ledger.Gap
	// readable is false if the broker does not let the worker read its events.
	readable bool
	// events are those in the gap, by call.
	events map[string][]history.Found
	// behind are the calls of which the stream knows more than the ledger, and doubtful those with events in doubt.
	behind, doubtful []string
	// rewound is true if the ledger is known to have gone back in time, or may have.
	rewound bool
	// results has each result of which the stream holds anything, and whether it holds the manifest.
	results map[resultID]bool
}

// Reconcile is the relay's [ledger.Reconciler]. It takes back what the stream knows and the ledger has
// forgotten, pauses the results that may have been withheld meanwhile, and purges those that were.
func (s *Service) Reconcile(ctx context.Context, gap ledger.Gap) error {
	r := &recovery{Service: s, gap: gap}
	onlyEvents, err := r.readEvents(ctx)
	if err != nil {
		return err
	}
	if err := r.findDifferences(ctx); err != nil {
		return err
	}
	needed, err := r.begin(ctx)
	if err != nil {
		return err
	}
	if needed || !onlyEvents {
		if err := r.readResults(ctx); err != nil {
			return err
		}
	}
	if needed {
		if err := r.recoverCalls(ctx); err != nil {
			return err
		}
	}
	if err := r.purgeStrays(ctx); err != nil {
		return err
	}
	return r.finish(ctx, needed)
}

// readEvents also reports whether the gap holds nothing else.
func (r *recovery) readEvents(ctx context.Context) (onlyEvents bool, err error) {
	stored, err := r.config.Stream.Events(ctx, r.gap.First, r.gap.Last)
	if errors.Is(err, streams.ErrUnreadable) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	r.readable = true
	r.events = map[string][]history.Found{}
	for _, message := range stored {
		event, trusted, err := messages.OpenEvent(message.Header, message.Body, []string{r.signer.Key()})
		inItsPlace := event.Org == r.config.Org && message.Subject == r.subjects.Events(event.CallID)
		if err == nil && inItsPlace && event.Kind != messages.EventRefusal {
			r.events[event.CallID] = append(r.events[event.CallID], history.Found{SignedEvent: event, Trusted: trusted})
		}
	}
	return r.gap.First+uint64(len(stored)) > r.gap.Last, nil
}

func (r *recovery) findDifferences(ctx context.Context) error {
	for _, id := range slices.Sorted(maps.Keys(r.events)) {
		err := r.inspect(ctx, id, func(c *call) error {
			difference, err := r.compare(ctx, c)
			if len(difference.Recovered) > 0 {
				r.behind = append(r.behind, id)
			}
			if len(difference.Doubtful) > 0 {
				r.doubtful = append(r.doubtful, id)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recovery) compare(ctx context.Context, c *call) (history.Difference, error) {
	if len(r.events[c.id]) == 0 {
		return history.Difference{}, nil
	}
	own, err := c.loadEvents(ctx)
	if err != nil {
		return history.Difference{}, err
	}
	return history.Record{Events: own, Last: c.events, WentOn: r.gap.WentOn}.Compare(r.events[c.id]), nil
}

// isBlind reports that decisions may have been lost which the stream cannot tell of.
func (r *recovery) isBlind() bool {
	mayBeRewound := r.gap.ServerChanged || len(r.behind) > 0
	return mayBeRewound && (r.gap.StreamLost || !r.readable)
}

// begin reports whether there is anything to recover. It records that before any call
// changes, since a worker that takes over half-way would no longer find the same evidence.
func (r *recovery) begin(ctx context.Context) (needed bool, err error) {
	rewound := r.gap.ServerChanged || len(r.behind) > 0
	err = r.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		if rewound || len(r.doubtful) > 0 {
			tx.Queue(`INSERT INTO call_recoveries (rewound, policy_paused) VALUES ($1, $2)`, rewound, r.isBlind())
		}
		tx.Queue(`SELECT count(*) > 0, bool_or(rewound) IS TRUE FROM call_recoveries WHERE finding IS NULL`).
			QueryRow(func(row pgx.Row) error { return row.Scan(&needed, &r.rewound) })
		return nil
	})
	return needed, err
}

func (r *recovery) readResults(ctx context.Context) error {
	subjects, err := r.config.Stream.Subjects(ctx, r.subjects.Results("*"))
	r.results = map[resultID]bool{}
	for subject := range subjects {
		id, number, run, ok := r.subjects.ParseResult(subject)
		if ok {
			r.results[resultID{id, number, run}] = subjects[r.subjects.Manifest(id, number, run)] > 0
		}
	}
	return err
}

// recoverCalls goes through the calls that differ from the stream, in their events or in their results.
func (r *recovery) recoverCalls(ctx context.Context) error {
	ids := slices.Concat(r.behind, r.doubtful)
	if r.rewound {
		rows, _ := r.ledger.LongPool().Query(ctx, `SELECT call_id, version, run, EXISTS (SELECT FROM outbox WHERE lane = call_id)
			FROM call_outcomes WHERE at_node`)
		var sent resultID
		var waiting bool
		_, err := pgx.ForEachRow(rows, []any{&sent.Call, &sent.Version, &sent.Run, &waiting}, func() error {
			if waiting || !r.results[sent] {
				ids = append(ids, sent.Call)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.Sort(ids)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(recoveringAtOnce)
	for _, id := range slices.Compact(ids) {
		group.Go(func() error {
			if err := r.recoverCall(ctx, id); err != nil {
				return fmt.Errorf("recover call %s: %w", id, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// purgeStrays removes the results that were recalled, which a relay that was frozen may have published again.
// Once all of a call's events are known, it also removes any other that they do not say was sent.
func (r *recovery) purgeStrays(ctx context.Context) error {
	if len(r.results) == 0 {
		return nil
	}
	var ids []string
	var versions, runs []int
	for result := range r.results {
		ids = append(ids, result.Call)
		versions = append(versions, result.Version)
		runs = append(runs, result.Run)
	}
	rows, _ := r.ledger.LongPool().Query(ctx, `SELECT call_id, version, run
		FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS found (call_id, version, run)
		JOIN calls ON id = call_id LEFT JOIN call_outcomes USING (call_id, version, run)
		WHERE at_node IS NOT TRUE AND (sent_by <> '' OR $4 AND NOT in_doubt)`, ids, versions, runs, r.rewound && !r.isBlind())
	strays, err := pgx.CollectRows(rows, pgx.RowToStructByPos[resultID])
	if err != nil {
		return err
	}
	for _, stray := range strays {
		if err := r.config.Stream.Purge(ctx, r.subjects.ResultPrefix(stray.Call, stray.Version, stray.Run)); err != nil {
			return err
		}
	}
	return nil
}

// finish reports what was found, and schedules what can wait until the relay publishes again.
func (r *recovery) finish(ctx context.Context, recovered bool) error {
	return r.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		if r.gap.StreamLost {
			r.config.Log.Warn().Msg("the out stream has lost messages; publishing open calls again")
			tx.Schedule(ledger.Task{Kind: jobReplay})
		}
		if !recovered {
			return nil
		}
		if r.rewound {
			tx.Schedule(ledger.Task{Kind: jobRefetch})
		}
		finding := r.finding()
		tx.Queue(`UPDATE call_recoveries SET finding = $1 WHERE finding IS NULL`, finding)
		r.config.Log.Warn().Strs("recovered", firstOf(r.behind)).Strs("doubtful", firstOf(r.doubtful)).Msg(finding)
		r.config.Notifier.Send(tx, r.config.Options.Reviewers, notify.Message{
			Event:   "ledger.recovered",
			Subject: "The data calls' ledger was out of step with the node",
			Text:    "A worker found that " + finding + ".\n\nSee what waits for a person with: datacall doctor\n",
		})
		return nil
	})
}

func (r *recovery) finding() string {
	finding := "the out stream had events that this carrier cannot take for its own"
	switch {
	case r.isBlind():
		finding = "the database was restarted, restored or failed over, and the out stream could not say what had been decided since"
	case r.rewound:
		finding = "the database was restored or failed over"
	}
	return fmt.Sprintf("%s (calls recovered: %d; in doubt: %d)", finding, len(r.behind), len(r.doubtful))
}

// firstOf keeps a log line short.
func firstOf(ids []string) []string { return ids[:min(len(ids), 20)] }
