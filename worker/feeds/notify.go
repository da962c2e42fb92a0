package feeds

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/notify"
)

// ended follows every run, in the transaction that ends it.
func (s *Service) ended(ctx context.Context, tx *ledger.Tx, run *client.LoadRun) error {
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
		outcome = client.LoadUndone
	}
	if outcome == client.LoadApplied {
		tx.Queue(`UPDATE feeds SET last_success = $2 WHERE name = $1`, f.Name, run.EndedAt)
		s.expect(tx, f.Definition, *run.EndedAt)
	}
	on := f.Notify.On
	if len(on) == 0 || slices.Contains(on, string(outcome)) || run.Rejected > 0 && slices.Contains(on, withRejects) || len(run.MadeStale) > 0 {
		s.config.Notifier.Send(tx, f.Notify.Recipients, message(loads.WithoutValues(*run), outcome))
	}
	return nil
}

// message is made from a run that has had its values taken out.
func message(run client.LoadRun, outcome client.LoadState) notify.Message {
	subject := fmt.Sprintf("Feed %s: run %d %s", run.Feed, run.ID, outcome)
	if outcome == client.LoadUndone {
		subject = fmt.Sprintf("Feed %s: %s undone", run.Feed, run.Source)
	}
	if run.Rejected > 0 {
		subject += fmt.Sprintf(", %d rejected", run.Rejected)
	}
	if len(run.MadeStale) > 0 {
		subject += ", and sent results are stale"
	}
	lines := []string{subject + ".", "", "Source: " + run.Source, "By: " + run.By}
	if run.Control != nil {
		lines = append(lines, "Records: "+run.Records())
	}
	if outcome != client.LoadFailed {
		lines = append(lines, fmt.Sprint("Rows: ", run.RowCounts))
	}
	for label, texts := range [][]string{run.Holds, run.Notes, run.MadeStale} {
		for _, text := range texts {
			lines = append(lines, []string{"Hold: ", "Note: ", "Now stale: "}[label]+text)
		}
	}
	lines = append(lines, "", fmt.Sprintf("See it with: datacall loads show %d", run.ID), "")
	data, _ := json.Marshal(run) // Nothing in it can fail to encode.
	return notify.Message{Event: "feed." + string(outcome), Subject: subject, Text: strings.Join(lines, "\n"), Data: data}
}
