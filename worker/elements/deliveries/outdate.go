package deliveries

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// outdate gives a gap to each delivery that lacks a new answer, so that
// no call sends the figures that it corrects without a person's word.
func outdate(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, answer elements.NewAnswer) error {
	all, err := readDeliveries(ctx, conn, "")
	if err != nil {
		return err
	}
	gap := fmt.Sprintf("%s has answered %s since the build", answer.Recipient, answer.Request)
	for _, d := range all {
		current, err := d.currentSegments(ctx, conn, answer.Collection)
		if err != nil {
			return err
		}
		// An answer to a template that no longer has the delivery's elements still takes the earlier values away.
		if !slices.Contains(current, answer.Segment) && !slices.Contains(d.segments, answer.Replaces) {
			continue
		}
		if !slices.Contains(d.Gaps, gap) {
			d.Gaps = append(d.Gaps, gap)
		}
		reject := model.Reject{Line: int64(len(d.Gaps)), Key: answer.Request, Reason: gap}
		d.OutdatedBy, err = recordOutdating(ctx, tx, d.Delivery, "outdate", answer.By, reject)
		if err != nil {
			return err
		}
		tx.Queue(`UPDATE element_deliveries SET report = $2 WHERE name = $1`, d.Name, d.Delivery)
		answer.Outdates = append(answer.Outdates, d.Name)
	}
	return nil
}

// recordOutdating adds a run that changes none of a delivery's rows, and whose rejects take the place of those that outdated it.
func recordOutdating(ctx context.Context, tx *ledger.Tx, d model.Delivery, action, by string, rejects ...model.Reject) (int64, error) {
	change := loads.Change{Action: action, By: by, Source: d.Name}
	var names []string
	for _, table := range d.Tables {
		names, change.Tables = append(names, table.Name), append(change.Tables, bulk.TableResult{Table: table.Name})
	}
	loads.Lock(tx, names...)
	run, err := loads.RecordAccount(ctx, tx, change, loads.Account{Rejects: rejects, Supersedes: d.OutdatedBy})
	if err != nil {
		return 0, err
	}
	return run.ID, nil
}
