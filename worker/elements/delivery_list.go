package elements

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/datacall/datacall/worker/model"
)

// builtDelivery is a delivery as the ledger keeps it.
type builtDelivery struct {
	model.Delivery
	segments   []int64
	definition *deliveryDefinition
}

// readDeliveries takes an empty name for all.
func readDeliveries(ctx context.Context, db querier, name string) ([]*builtDelivery, error) {
	rows, _ := db.Query(ctx, `SELECT report, segments FROM element_deliveries WHERE $1 IN ('', name) ORDER BY name`, name)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (d *builtDelivery, err error) {
		d = new(builtDelivery)
		if err = row.Scan(&d.Delivery, &d.segments); err == nil {
			d.definition, err = parseDelivery([]byte(d.Definition))
		}
		return d, err
	})
}

func readDelivery(ctx context.Context, db querier, name string) (*builtDelivery, error) {
	found, err := readDeliveries(ctx, db, name)
	if err != nil {
		return nil, err
	} else if len(found) == 0 || name == "" {
		return nil, model.NotFound("there is no delivery %q", name)
	}
	return found[0], nil
}

// checkStale sets Stale if a build would now draw on other answers.
func (d *builtDelivery) checkStale(ctx context.Context, db querier) error {
	standing, err := d.standingSegments(ctx, db, nil)
	d.Stale = !slices.Equal(standing, d.segments)
	return err
}

// standingSegments are those that a build would draw on now. only is as for [answersFor].
func (d *builtDelivery) standingSegments(ctx context.Context, db querier, only *model.Collection) (standing []int64, err error) {
	var elements []string
	for _, c := range d.Columns {
		elements = append(elements, c.Name)
	}
	answers, err := answersFor(ctx, db, d.definition, elements, only)
	for _, a := range answers {
		if from, _ := d.definition.place(a); from.target >= 0 && a.Segment != nil && a.Segment.State != model.SegmentDropped {
			standing = append(standing, a.Segment.ID)
		}
	}
	return standing, err
}

// Deliveries lists the deliveries, without their columns.
func (s *Service) Deliveries(ctx context.Context, by model.Caller) (*model.DeliveryList, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	list := &model.DeliveryList{Deliveries: []model.Delivery{}}
	return list, s.view(ctx, func(conn *pgx.Conn) error {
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
	d, err := readDelivery(ctx, s.ledger.LongPool(), name)
	if err != nil {
		return nil, err
	}
	return &d.Delivery, d.checkStale(ctx, s.ledger.LongPool())
}
