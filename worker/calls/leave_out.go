package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// validRecords are the digests of those that only a person can leave out.
func validRecords(records []findings.ExcludedRecord) (digests []messages.Digest) {
	for _, record := range records {
		if record.Valid {
			digests = append(digests, record.Digest)
		}
	}
	return digests
}

// recordsDigest is what a decision to leave out a failure's records binds to. It is empty if none can be made.
func recordsDigest(failure *findings.PatternError) messages.Digest {
	if failure == nil || !failure.CanLeaveOut {
		return ""
	}
	return messages.DigestOf(fmt.Append(nil, validRecords(failure.Records)))
}

// shownRecords are the valid records that a run failed on, or that a person had it leave out.
func (c *call) shownRecords(ctx context.Context, v *version, o *outcome) ([]messages.Digest, error) {
	if o == nil {
		return nil, nil
	}
	if err := c.loadRecords(ctx, v, o); err != nil {
		return nil, err
	}
	var report model.RunReport
	if err := json.Unmarshal(o.report, &report); err != nil {
		return nil, err
	}
	if o.recordsDigest != "" {
		return validRecords(report.Failure.Records), nil
	}
	return report.LeftOut, nil
}

// runPayload is what a person has decided about a run, where there is anything.
type runPayload struct {
	LeaveOut []messages.Digest `json:"leave_out,omitempty"`
	Allow    []string          `json:"allow,omitempty"`
}

func (c *call) scheduleRun(v *version, leaveOut []messages.Digest) {
	if len(leaveOut)+len(v.allowed) == 0 {
		c.tx.Start(jobRun, c.jobKey(v), v.body)
		return
	}
	payload, _ := json.Marshal(runPayload{LeaveOut: leaveOut, Allow: v.allowed}) // Strings always encode.
	c.tx.Schedule(ledger.Task{Kind: jobRun, Key: c.jobKey(v), Payload: payload})
}

func optionsOf(job *ledger.Job) (options sqlexec.RunOptions, err error) {
	var payload runPayload
	if len(job.Payload) > 0 {
		err = json.Unmarshal(job.Payload, &payload)
	}
	return sqlexec.RunOptions{LeaveOut: findings.LeaveOut{Records: payload.LeaveOut}, Allow: payload.Allow}, err
}

// checkAllow refuses columns that an approval cannot grant.
func (s *Service) checkAllow(ctx context.Context, action messages.Action, columns []string) error {
	if action != messages.ActionApprove {
		return model.Invalid("--allow goes only with approve")
	}
	err := s.config.Sandbox.CheckAllowed(ctx, columns)
	if refusal, ok := errors.AsType[*findings.PatternError](err); ok {
		return model.Invalid("%s", refusal.Message)
	}
	return ledger.Outage(err)
}
