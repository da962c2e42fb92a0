package elements

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

const maxOrigins = 1000

// builtDelivery is a delivery as the ledger keeps it.
type builtDelivery struct {
	client.Delivery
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
		return nil, client.NotFound("there is no delivery %q", name)
	}
	return found[0], nil
}

// checkStale sets Stale if a build would now draw on other answers.
func (d *builtDelivery) checkStale(ctx context.Context, db querier) error {
	standing, err := d.standingSegments(ctx, db)
	d.Stale = !slices.Equal(standing, d.segments)
	return err
}

// standingSegments are those that a build would draw on now.
func (d *builtDelivery) standingSegments(ctx context.Context, db querier) (standing []int64, err error) {
	var elements []string
	for _, c := range d.Columns {
		elements = append(elements, c.Name)
	}
	answers, err := answersFor(ctx, db, d.definition, elements)
	for _, a := range answers {
		if from, _ := d.definition.place(a); from.target >= 0 && a.Segment != nil && a.Segment.State != client.SegmentDropped {
			standing = append(standing, a.Segment.ID)
		}
	}
	return standing, err
}

// Deliveries lists the deliveries, without their columns.
func (s *Service) Deliveries(ctx context.Context, by client.Caller) (*client.DeliveryList, error) {
	if err := by.Need(client.Viewer); err != nil {
		return nil, err
	}
	list := &client.DeliveryList{Deliveries: []client.Delivery{}}
	return list, s.view(ctx, func(conn *pgx.Conn) error {
		all, err := readDeliveries(ctx, conn, "")
		for _, d := range all {
			if err := d.checkStale(ctx, conn); err != nil {
				return err
			}
			d.Columns = []client.DeliveredColumn{}
			list.Deliveries = append(list.Deliveries, d.Delivery)
		}
		return err
	})
}

// Delivery describes a delivery as it was built, with the lineage of each column.
func (s *Service) Delivery(ctx context.Context, by client.Caller, name string) (*client.Delivery, error) {
	if err := by.Need(client.Viewer); err != nil {
		return nil, err
	}
	d, err := readDelivery(ctx, s.ledger.LongPool(), name)
	if err != nil {
		return nil, err
	}
	return &d.Delivery, d.checkStale(ctx, s.ledger.LongPool())
}

// Lineage traces a column to its elements. With at, each of which is KEY=VALUE, it traces the
// values of the rows that match to their files and cells, and needs an admin.
func (s *Service) Lineage(ctx context.Context, by client.Caller, name, column string, at []string) (*client.Lineage, error) {
	role := client.Viewer
	if len(at) > 0 {
		role = client.Admin
	}
	if err := by.Need(role); err != nil {
		return nil, err
	}
	lineage := &client.Lineage{Delivery: name, Origins: []client.Origin{}}
	return lineage, s.view(ctx, func(conn *pgx.Conn) error {
		d, err := readDelivery(ctx, conn, name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(d.Columns, func(c client.DeliveredColumn) bool { return c.Name == column })
		if i < 0 {
			return client.NotFound("the delivery %s has no element or formula %q", name, column)
		}
		lineage.Gaps, lineage.Columns = d.Gaps, []client.DeliveredColumn{d.Columns[i]}
		for _, c := range d.Columns {
			if slices.Contains(d.Columns[i].Inputs, c.Name) {
				lineage.Columns = append(lineage.Columns, c)
			}
		}
		if len(at) == 0 {
			return nil
		}
		return d.trace(ctx, conn, lineage, at)
	})
}

func (d *builtDelivery) trace(ctx context.Context, conn *pgx.Conn, lineage *client.Lineage, at []string) error {
	keys := append([]string{periodColumns[0]}, d.definition.By...)
	target := client.KeyValues{}
	for _, pair := range at {
		key, value, ok := strings.Cut(pair, "=")
		if _, twice := target[key]; !ok || twice || !slices.Contains(keys, key) || value != tabular.Visible(value) {
			return client.Invalid("%q is not KEY=VALUE, with each key once: the keys are %s", pair, strings.Join(keys, ", "))
		}
		target[key] = value
	}
	var elements, lastOnly []string
	for _, c := range lineage.Columns {
		if elements = append(elements, c.Name); c.OverTime == client.Last {
			lastOnly = append(lastOnly, c.Name)
		}
	}
	segments, periods, err := d.segmentsIn(ctx, conn, target[periodColumns[0]])
	if err != nil {
		return err
	}
	delete(target, periodColumns[0])
	if _, err := conn.Exec(ctx, planByHash); err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, render("origins.sql", struct{}{}), pgx.QueryExecModeDescribeExec, d.Name, segments, elements, target, periods, lastOnly, maxOrigins+1)
	origins, err := pgx.CollectRows(rows, pgx.RowTo[client.Origin])
	if err == nil && len(origins) == 0 {
		return client.NotFound("%s has no value at %s", elements[0], strings.Join(at, ", "))
	}
	lineage.Origins, lineage.More = origins[:min(len(origins), maxOrigins)], len(origins) > maxOrigins
	return err
}

// segmentsIn lists the delivery's segments, or those of one period, with the period that each went into.
func (d *builtDelivery) segmentsIn(ctx context.Context, db querier, only string) (segments []int64, periods []string, err error) {
	rows, _ := db.Query(ctx, `SELECT id, period, held, format('%s of %s', file, recipient)
		FROM element_segments JOIN element_requests ON name = request WHERE id = ANY ($1)`, d.segments)
	var id int64
	var reported answer
	var held bool
	var file string
	_, err = pgx.ForEachRow(rows, []any{&id, &reported.Period, &held, &file}, func() error {
		from, _ := d.definition.place(reported)
		label := d.definition.periods[from.target].label
		if only != "" && only != label {
			return nil
		}
		if segments, periods = append(segments, id), append(periods, label); !held {
			return client.Conflict("the values from %s (segment %d) were archived or dropped, so their cells are not known: restore them", file, id)
		}
		return nil
	})
	return segments, periods, err
}

// Export writes a delivery's table, or the summary named, in order of its keys.
func (s *Service) Export(ctx context.Context, by client.Caller, name, summary string, format tabular.Format, w io.Writer) error {
	if err := by.Need(client.Admin); err != nil {
		return err
	}
	return refusal(s.ledger.LongPool().AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		d, err := readDelivery(ctx, conn, name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(d.Tables, func(table client.DeliveredTable) bool { return summary == "" || table.Name == summary })
		if i < 0 {
			return client.NotFound("the delivery %s has no summary %q", name, summary)
		}
		query := fmt.Sprint("cql.allRecords=1 sortBy period_start ", strings.Join(d.Tables[i].By, " "))
		return records.Read(ctx, conn.Conn(), records.Selection{Schema: s.config.Schema, Table: d.Tables[i].Name, Query: query}, format, w, d.facts()...)
	}))
}

// facts go with an export, so that a workbook that is passed on still says what it leaves out.
func (d *builtDelivery) facts() []tabular.Fact {
	facts := []tabular.Fact{
		tabular.TextFact("delivery", d.Name), tabular.TextFact("built_at", d.BuiltAt.Format(time.RFC3339)), tabular.BoolFact("complete", len(d.Gaps) == 0),
	}
	for i, gap := range d.Gaps {
		facts = append(facts, tabular.TextFact(fmt.Sprint("gap_", i+1), gap))
	}
	for _, c := range d.Columns {
		if c.Unit != "" {
			facts = append(facts, tabular.TextFact("unit_of_"+c.Name, c.Unit))
		}
	}
	return facts
}
