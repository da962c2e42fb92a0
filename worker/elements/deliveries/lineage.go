package deliveries

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

const maxOrigins = 1000

// Lineage traces a column to its elements. With at, each of which is KEY=VALUE, it traces the
// values of the rows that match to their files and cells, and needs an admin.
func (s *Service) Lineage(ctx context.Context, by model.Caller, name, column string, at []string) (*model.Lineage, error) {
	role := model.Viewer
	if len(at) > 0 {
		role = model.Admin
	}
	if err := by.Need(role); err != nil {
		return nil, err
	}
	lineage := &model.Lineage{Delivery: name, Origins: []model.Origin{}}
	return lineage, s.answers.View(ctx, func(conn *pgx.Conn) error {
		d, err := readDelivery(ctx, conn, name)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(d.Columns, func(c model.DeliveredColumn) bool { return c.Name == column })
		if i < 0 {
			return model.NotFound("the delivery %s has no element or formula %q", name, column)
		}
		lineage.Gaps, lineage.Columns = d.Gaps, []model.DeliveredColumn{d.Columns[i]}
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

func (d *builtDelivery) trace(ctx context.Context, conn *pgx.Conn, lineage *model.Lineage, at []string) error {
	keys := append([]string{elements.PeriodColumns[0]}, d.definition.By...)
	target := model.KeyValues{}
	for _, pair := range at {
		key, value, ok := strings.Cut(pair, "=")
		if _, twice := target[key]; !ok || twice || !slices.Contains(keys, key) || value != writers.Visible(value) {
			return model.Invalid("%q is not KEY=VALUE, with each key once: the keys are %s", pair, strings.Join(keys, ", "))
		}
		target[key] = value
	}
	var collected, lastOnly []string
	for _, c := range lineage.Columns {
		collected = append(collected, c.Name)
		if c.OverTime == model.Last {
			lastOnly = append(lastOnly, c.Name)
		}
	}
	segments, periods, err := d.segmentsIn(ctx, conn, target[elements.PeriodColumns[0]])
	if err != nil {
		return err
	}
	delete(target, elements.PeriodColumns[0])
	if _, err := conn.Exec(ctx, planByHash); err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, render("origins.sql", struct{ Aligned bool }{lastOnly != nil}), pgx.QueryExecModeDescribeExec, d.Name,
		segments, collected, target, periods, lastOnly, maxOrigins+1)
	origins, err := pgx.CollectRows(rows, pgx.RowTo[model.Origin])
	if err == nil && len(origins) == 0 {
		return model.NotFound("%s has no value at %s", collected[0], strings.Join(at, ", "))
	}
	lineage.Origins, lineage.More = origins[:min(len(origins), maxOrigins)], len(origins) > maxOrigins
	return err
}

// segmentsIn lists the delivery's segments, or those of one period, with the period that each went into.
func (d *builtDelivery) segmentsIn(ctx context.Context, db elements.Querier, only string) (segments []int64, periods []string, err error) {
	rows, _ := db.Query(ctx, `SELECT id, period, held, format('%s of %s', file, recipient)
		FROM element_segments JOIN element_requests ON name = request WHERE id = ANY ($1)`, d.segments)
	var id int64
	var reported answer
	var held bool
	var file string
	_, err = pgx.ForEachRow(rows, []any{&id, &reported.Period, &held, &file}, func() error {
		from, _ := d.definition.place(reported)
		label := d.definition.periods[from.target].Label
		if only != "" && only != label {
			return nil
		}
		segments, periods = append(segments, id), append(periods, label)
		if !held {
			return model.Conflict("the values from %s (segment %d) were archived or dropped, so their cells are not known: restore them",
				file, id)
		}
		return nil
	})
	return segments, periods, err
}
