package feeds

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
	"github.com/datacall/datacall/worker/notify"
)

// ended follows every run, in the transaction that ends it.
func (s *Service) ended(ctx context.Context, tx *ledger.Tx, run *model.LoadRun) error {
	if run.Feed == "" {
		return nil
	}
	conn, err := tx.Conn(ctx)
	if err != nil {
		return err
	}
	f, err := read(ctx, conn, run.Feed, 0)
	if isMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	outcome := run.State
	if run.Action == loads.ActionUndo {
		outcome = model.LoadUndone
	}
	// A rejects file brings nothing new from the source, so it does not make the feed punctual.
	if outcome == model.LoadApplied && !run.Corrections {
		tx.Queue(`UPDATE feeds SET last_success = $2 WHERE name = $1`, f.Name, run.EndedAt)
		s.expect(tx, f.Definition, *run.EndedAt)
	}
	on := f.Notify.On
	if len(on) == 0 || slices.Contains(on, string(outcome)) || run.Rejected > 0 && slices.Contains(on, withRejects) {
		s.config.Notifier.Send(tx, f.Notify.Recipients, message(loads.WithoutValues(*run), outcome))
	}
	return nil
}

// message is made from a run that has had its values taken out.
func message(run model.LoadRun, outcome model.LoadState) notify.Message {
	subject := fmt.Sprintf("Feed %s: run %d %s", run.Feed, run.ID, outcome)
	if outcome == model.LoadUndone {
		subject = fmt.Sprintf("Feed %s: %s undone", run.Feed, run.Source)
	}
	if run.Rejected > 0 {
		subject += fmt.Sprintf(", %d rejected", run.Rejected)
	}

	lines := []string{subject + ".", "", "Source: " + run.Source, "By: " + run.By}
	if run.Control != nil {
		lines = append(lines, "Records: "+run.Records())
	}
	if outcome != model.LoadFailed {
		lines = append(lines, fmt.Sprint("Rows: ", run.RowCounts))
	}
	for _, hold := range run.Holds {
		lines = append(lines, "Hold: "+hold)
	}
	for _, note := range run.Notes {
		lines = append(lines, "Note: "+note)
	}
	lines = append(lines, "", fmt.Sprintf("See it with: datacall loads show %d", run.ID), "")
	data, _ := json.Marshal(run) // Nothing in it can fail to encode.
	return notify.Message{Event: "feed." + string(outcome), Subject: subject, Text: strings.Join(lines, "\n"), Data: data}
}
