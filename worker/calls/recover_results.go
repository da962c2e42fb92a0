package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/history"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// unknownTables stands for what a recovered result read, until its first recheck finds out.
var unknownTables = []string{""}

// errNotOurs reports a manifest or page on the stream that is not what the carrier sent.
var errNotOurs = errors.New("the message does not match its digest")

// lackingResults are those that the events say were sent, and that the stream has and the ledger does not.
func (r *recovery) lackingResults(ctx context.Context, id string) (map[resultID]messages.Digest, error) {
	if len(r.events[id]) == 0 {
		return nil, nil
	}
	lacking := map[resultID]messages.Digest{}
	return lacking, r.inspect(ctx, id, func(c *call) error {
		difference, err := r.compare(ctx, c)
		for _, event := range difference.Recovered {
			result := resultID{id, event.Version, event.Run}
			_, o := c.find(result)
			isKnown := o != nil && o.digest == event.Result
			if event.Result != "" && r.results[result] && !isKnown {
				lacking[result] = event.Result
			}
		}
		return err
	})
}

// copyResults stores the pages of each result that is whole on the stream.
func (r *recovery) copyResults(
	ctx context.Context, tx *ledger.Tx, lacking map[resultID]messages.Digest,
) (map[messages.Digest]*outcome, error) {
	copies := map[messages.Digest]*outcome{}
	for result, digest := range lacking {
		tx.Long()
		store := &pageStore{ctx: ctx, tx: tx, bundle: ledger.NewBundle()}
		copied, err := r.copyResult(ctx, store, result, digest)
		switch {
		case errors.Is(err, errNotOurs) || errors.Is(err, jetstream.ErrMsgNotFound):
			tx.DeleteBundle(store.bundle)
		case err != nil:
			return nil, err
		default:
			copies[digest] = copied
		}
	}
	return copies, nil
}

// copyResult believes only digests: the signed event has the manifest's, and the manifest has each page's.
func (r *recovery) copyResult(ctx context.Context, store *pageStore, result resultID, digest messages.Digest) (*outcome, error) {
	encoded, err := r.readMatching(ctx, r.subjects.Manifest(result.Call, result.Version, result.Run), digest)
	if err != nil {
		return nil, err
	}
	var manifest messages.Manifest
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return nil, err
	}
	prefix := r.subjects.PagePrefix(result.Call, result.Version, result.Run)
	report := recoveredReport(&manifest)
	for number, described := range manifest.Pages() {
		page, err := r.readMatching(ctx, prefix+strconv.Itoa(number), described.SHA256)
		if err != nil {
			return nil, err
		}
		if err := store.Put(number, page); err != nil {
			return nil, err
		}
		report.Rows += int64(described.Rows)
	}
	o := newOutcome(result.Run, report)
	o.bundle = &store.bundle
	o.manifest = encoded
	o.tables = unknownTables
	return o, nil
}

func (r *recovery) readMatching(ctx context.Context, subject string, digest messages.Digest) ([]byte, error) {
	message, err := r.config.Stream.Last(ctx, subject)
	if err == nil && messages.DigestOf(message.Body) != digest {
		return nil, errNotOurs
	}
	return message.Body, err
}

func recoveredReport(manifest *messages.Manifest) model.RunReport {
	return model.RunReport{
		FinishedAt: manifest.SnapshotAt, Omissions: manifest.Omissions, Coverage: manifest.Coverage,
		Holds: []string{"it was recovered from the stream, and the report of its run is lost"},
	}
}

func lostRunReport() model.RunReport {
	return model.RunReport{Findings: model.Findings{Error: "The run was lost when the database went back in time. Run it again."}}
}

// addRecoveredOutcome adds a failure, or a sent result. That takes its pages out of copies, if they are there.
func (c *call) addRecoveredOutcome(v *version, run *history.Run, copies map[messages.Digest]*outcome) *outcome {
	report := lostRunReport()
	if run.Result != "" {
		report = recoveredReport(new(messages.Manifest))
	}
	report.FinishedAt = run.ChangedAt
	o := cmp.Or(copies[run.Result], newOutcome(run.Number, report))
	delete(copies, run.Result)
	o.digest = run.Result
	v.outcomes = append(v.outcomes, o)
	slices.SortFunc(v.outcomes, func(a, b *outcome) int { return a.run - b.run })
	return o
}

// Resume is a person's word that nothing which is paused was withheld in the time that the ledger lost.
func (s *Service) Resume(ctx context.Context, by model.Caller) (*model.Resumed, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	resumed := &model.Resumed{}
	err := s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.RequireCompared()
		tx.Queue(`SELECT ARRAY(SELECT DISTINCT call_id FROM call_outcomes WHERE paused ORDER BY 1)`).
			QueryRow(func(row pgx.Row) error { return row.Scan(&resumed.Calls) })
		tx.Queue(`UPDATE call_recoveries SET policy_paused = false, resumed_by = $1 WHERE policy_paused`, by.Name).
			Exec(func(tag pgconn.CommandTag) error {
				resumed.Policy = tag.RowsAffected() > 0
				return nil
			})
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, id := range resumed.Calls {
		if err := s.transact(ctx, id, func(c *call) error { return c.resumeAll(ctx, by.Name) }); err != nil {
			return nil, err
		}
	}
	return resumed, nil
}

func (c *call) resumeAll(ctx context.Context, person string) error {
	for _, v := range c.versions {
		for _, o := range v.outcomes {
			if err := c.resume(ctx, v, o, person); err != nil {
				return err
			}
		}
	}
	return nil
}

// resume publishes a result if it is paused.
func (c *call) resume(ctx context.Context, v *version, o *outcome, person string) error {
	if !o.paused {
		return nil
	}
	o.paused, o.changed = false, true
	c.record(v, step{action: model.EntryResume, actor: person, run: o.run}, nil)
	return c.publishResult(ctx, v, o, true)
}

func (v *version) isPaused() bool {
	return slices.ContainsFunc(v.outcomes, func(o *outcome) bool { return o.paused })
}
