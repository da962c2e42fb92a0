package deliveries

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// builtDelivery is a delivery as the ledger keeps it.
type builtDelivery struct {
	model.Delivery
	segments   []int64
	definition *definition
}

// readDeliveries takes an empty name for all.
func readDeliveries(ctx context.Context, db elements.Querier, name string) ([]*builtDelivery, error) {
	rows, _ := db.Query(ctx, `SELECT report, segments FROM element_deliveries WHERE $1 IN ('', name) ORDER BY name`, name)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (d *builtDelivery, err error) {
		d = new(builtDelivery)
		if err = row.Scan(&d.Delivery, &d.segments); err == nil {
			d.definition, err = parseDefinition([]byte(d.Definition))
		}
		return d, err
	})
}

func readDelivery(ctx context.Context, db elements.Querier, name string) (*builtDelivery, error) {
	found, err := readDeliveries(ctx, db, name)
	if err != nil {
		return nil, err
	} else if len(found) == 0 || name == "" {
		return nil, model.NotFound("there is no delivery %q", name)
	}
	return found[0], nil
}

// checkStale sets Stale if a build would now draw on other answers.
func (d *builtDelivery) checkStale(ctx context.Context, db elements.Querier) error {
	current, err := d.currentSegments(ctx, db, nil)
	d.Stale = !slices.Equal(current, d.segments)
	return err
}

// currentSegments are those that a build would draw on now. only is as for [answersFor].
func (d *builtDelivery) currentSegments(ctx context.Context, db elements.Querier, only *model.Collection) (current []int64, err error) {
	var collected []string
	for _, c := range d.Columns {
		collected = append(collected, c.Name)
	}
	answers, err := answersFor(ctx, db, d.definition, collected, only)
	for _, a := range answers {
		if from, _ := d.definition.place(a); from.target >= 0 && a.Segment != nil && a.Segment.State != model.SegmentDropped {
			current = append(current, a.Segment.ID)
		}
	}
	return current, err
}

// Deliveries lists the deliveries, without their columns.
func (s *Service) Deliveries(ctx context.Context, by model.Caller) (*model.DeliveryList, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	list := &model.DeliveryList{Deliveries: []model.Delivery{}}
	return list, s.answers.View(ctx, func(conn *pgx.Conn) error {
		all, err := readDeliveries(ctx, conn, "")
		for _, d := range all {
			if err := d.checkStale(ctx, conn); err != nil {
				return err
			}
			d.Columns = []model.DeliveredColumn{}
			list.Deliveries = append(list.Deliveries, d.Delivery)
		}
		return err
	})
}

// Delivery describes a delivery as it was built, with the lineage of each column.
func (s *Service) Delivery(ctx context.Context, by model.Caller, name string) (*model.Delivery, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	d, err := readDelivery(ctx, s.config.Ledger.LongPool(), name)
	if err != nil {
		return nil, err
	}
	return &d.Delivery, d.checkStale(ctx, s.config.Ledger.LongPool())
}
