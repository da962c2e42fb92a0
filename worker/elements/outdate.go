package elements

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// outdateDeliveries gives a gap to each delivery that lacks this answer, so
// that no call sends the figures that it corrects without a person's word.
func (s *submission) outdateDeliveries(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
	all, err := readDeliveries(ctx, conn, "")
	if err != nil {
		return err
	}
	gap := fmt.Sprintf("%s has answered %s since the build", s.Recipient, s.Request)
	for _, d := range all {
		standing, err := d.standingSegments(ctx, conn, &s.Collection)
		if err != nil {
			return err
		}
		// An answer to a template that no longer has the delivery's elements still takes the earlier values away.
		if !slices.Contains(standing, s.Segment) && !slices.Contains(d.segments, s.replaces) {
			continue
		}
		if !slices.Contains(d.Gaps, gap) {
			d.Gaps = append(d.Gaps, gap)
		}
		reject := model.Reject{Line: int64(len(d.Gaps)), Key: s.Request, Reason: gap}
		if d.OutdatedBy, err = recordStanding(ctx, tx, d.Delivery, "outdate", s.by, reject); err != nil {
			return err
		}
		tx.Queue(`UPDATE element_deliveries SET report = $2 WHERE name = $1`, d.Name, d.Delivery)
		s.Outdates = append(s.Outdates, d.Name)
	}
	return nil
}

// recordStanding adds a run that changes none of a delivery's rows, and whose rejects take the place of those that outdated it.
func recordStanding(ctx context.Context, tx *ledger.Tx, d model.Delivery, action, by string, rejects ...model.Reject) (int64, error) {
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
