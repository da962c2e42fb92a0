package calls

import (
	"context"
	"encoding/json"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// askForParse is for a version that nobody has read, so that nothing of it may run.
func (c *call) askForParse(v *version) { c.tx.Start(jobRehearse, c.jobKey(v), v.body) }

// askForRehearsal is a person's request, which the payload records. It forgets an
// earlier report, since what is exposed may have changed.
func (c *call) askForRehearsal(v *version, person string) {
	c.tx.Queue(`UPDATE call_bodies SET rehearsal = NULL WHERE call_id = $1 AND version = $2`, c.id, v.Version)
	c.tx.Schedule(ledger.Task{Kind: jobRehearse, Key: c.jobKey(v), Payload: []byte(person)})
	c.record(v, step{action: model.ActionRehearse, actor: person}, nil)
}

// rehearse tries an offered pattern on empty tables, for its reviewer. Nothing
// of the report, nor when it was made, reaches the node.
func (s *Service) rehearse(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	body, err := s.body(ctx, id, number, job.Hint)
	if err != nil {
		return err
	}
	report, err := s.config.Sandbox.Describe(ctx, body.Pattern, body.Params)
	if askedByAPerson := len(job.Payload) > 0; askedByAPerson && err == nil {
		// Only parsing shows which columns are read.
		columns := report.Columns
		report, err = s.config.Sandbox.Rehearse(ctx, body.Pattern, body.Params)
		if err == nil {
			report.Columns = columns
		}
	}
	if err != nil {
		return verdictOn(err)
	}
	return job.Complete(ctx, func(tx *ledger.Tx) error { return storeRehearsal(tx, job, report) })
}

func giveUpRehearsal(_ context.Context, tx *ledger.Tx, job *ledger.Job, cause error) error {
	return storeRehearsal(tx, job, &findings.Rehearsal{Notes: []string{"The rehearsal could not be finished: " + reveal(cause).Error()}})
}

func storeRehearsal(tx *ledger.Tx, job *ledger.Job, report *findings.Rehearsal) error {
	id, number := subjectOf(job)
	encoded, err := json.Marshal(report)
	tx.Queue(`UPDATE call_bodies SET rehearsal = $3 WHERE call_id = $1 AND version = $2`, id, number, encoded)
	return err
}
