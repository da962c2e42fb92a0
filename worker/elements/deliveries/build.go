package deliveries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// waitForTables bounds the wait to change a table's columns, since calls that come later queue behind that wait.
const waitForTables = `SET LOCAL lock_timeout = '5s'`

// planByHash fixes the joins' order and method. Values that were just collected have no statistics
// yet, and the plan that Postgres chose without them took seven times as long.
const planByHash = `SET LOCAL work_mem = '64MB'; SET LOCAL join_collapse_limit = 1;
	SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`

// Build makes the tables of a YAML definition, or fills them anew, in one transaction.
func (s *Service) Build(ctx context.Context, by model.Caller, definition io.Reader) (*model.Delivery, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	text, err := elements.ReadDefinition(definition)
	if err != nil {
		return nil, err
	}
	parsed, err := parseDefinition(text)
	if err != nil {
		return nil, err
	}
	delivery := &model.Delivery{Name: parsed.Name, Definition: string(text), BuiltBy: by.Name}
	err = s.answers.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		all, err := elements.ReadCatalog(ctx, conn)
		if err != nil {
			return err
		}
		p, err := newPlan(ctx, conn, parsed, all)
		if err != nil {
			return err
		}
		earlier, err := readDeliveries(ctx, conn, p.Name)
		if err != nil {
			return err
		}
		b := &build{Service: s, tx: tx, conn: conn, delivery: delivery, by: by}
		if len(earlier) > 0 {
			b.earlier = earlier[0].Delivery
		}
		return b.run(ctx, p)
	})
	if err != nil {
		return nil, explainTableFailure(err)
	}
	return delivery, nil
}

// build is a change to a delivery's tables, under way.
type build struct {
	*Service
	tx   *ledger.Tx
	conn *pgx.Conn
	by   model.Caller
	// earlier is zero for a first build.
	earlier  model.Delivery
	delivery *model.Delivery
	changed  []bulk.TableResult
}

func (b *build) run(ctx context.Context, p *plan) error {
	tables := append([]string{p.Name}, p.summaryNames()...)
	if err := b.begin(ctx, tables); err != nil {
		return err
	}
	if _, err := b.conn.Exec(ctx, planByHash); err != nil {
		return err
	}
	if err := b.fillTables(ctx, p); err != nil {
		return err
	}
	segments := []int64{}
	for _, from := range p.sources {
		segments = append(segments, from.id)
	}
	b.delivery.Gaps = p.gaps
	b.delivery.Notes = p.notes
	b.delivery.BuiltAt = time.Now().UTC()
	if err := b.record(ctx, "deliver", loads.Account{Applied: b.delivery.Tables[0].Rows, Rejects: p.missing}); err != nil {
		return err
	}
	b.tx.Queue(`INSERT INTO element_deliveries VALUES ($1, $2, $3)`, p.Name, b.delivery, segments)
	if p.hasDictionaries() {
		b.tx.Queue(`INSERT INTO element_delivery_keys SELECT $1, identifiers, entity, target FROM pg_temp.keys`, p.Name)
	}
	elements.QueuePurge(b.tx)
	return nil
}

// begin forgets the earlier build, and drops those of its tables that are not among tables.
func (b *build) begin(ctx context.Context, tables []string) error {
	gone := slices.DeleteFunc(slices.Clone(b.earlier.Tables), func(table model.DeliveredTable) bool {
		return slices.Contains(tables, table.Name)
	})
	for _, table := range gone {
		tables = append(tables, table.Name)
	}
	loads.Lock(b.tx, tables...)
	b.tx.Queue(waitForTables)
	b.tx.Queue(`DELETE FROM element_deliveries WHERE name = $1`, b.delivery.Name)
	b.tx.Queue(`DELETE FROM element_delivery_keys WHERE delivery = $1`, b.delivery.Name)
	if err := b.tx.Flush(ctx); err != nil {
		return err
	}
	for _, table := range gone {
		if err := (deliveredTable{schema: b.config.Schema, name: table.Name, delivery: b.delivery.Name}).drop(ctx, b.conn); err != nil {
			return err
		}
		b.changed = append(b.changed, bulk.TableResult{Table: table.Name, Deleted: table.Rows})
	}
	return nil
}

// record puts the change in the history of loads, where a call that reads the tables finds its gaps as rejects.
func (b *build) record(ctx context.Context, action string, account loads.Account) error {
	account.Supersedes = b.earlier.Run
	run, err := loads.RecordAccount(ctx, b.tx, loads.Change{Action: action, By: b.by.Name, Source: b.delivery.Name, Tables: b.changed},
		account)
	if err == nil {
		b.delivery.Run = run.ID
	}
	if err == nil && b.earlier.OutdatedBy != 0 {
		_, err = recordOutdating(ctx, b.tx, b.earlier, "settle", b.by.Name)
	}
	return err
}

func (b *build) fillTables(ctx context.Context, p *plan) error {
	conn, delivery := b.conn, b.delivery
	columns, err := p.columns(p.elements)
	if err != nil {
		return err
	}
	p.noteAbsences(columns)
	for _, c := range columns {
		delivery.Columns = append(delivery.Columns, c.DeliveredColumn)
	}
	rows, err := (&pivot{plan: p, conn: conn, schema: b.config.Schema, rowFilters: b.config.Loads.RowFilters()}).run(ctx, columns)
	if err != nil {
		return err
	}
	write := func(table deliveredTable, rows string) error {
		result, added, err := table.replace(ctx, conn, rows)
		if err != nil {
			return err
		}
		if len(added) > 0 {
			p.notes = append(p.notes,
				fmt.Sprintf("%s has new columns, which patterns cannot read until expose allows them: %s", table.name,
					strings.Join(added, ", ")))
		}
		b.changed = append(b.changed, result)
		delivery.Tables = append(delivery.Tables,
			model.DeliveredTable{Name: table.name, By: append([]string{}, table.by...), Rows: result.Inserted + result.Updated})
		return nil
	}
	main := deliveredTable{schema: b.config.Schema, name: p.Name, delivery: p.Name, by: p.By, columns: columns}
	if err := write(main, rows); err != nil || len(p.Summaries) == 0 {
		return err
	}
	summary := main
	summary.columns, err = p.summaryColumns()
	if err != nil {
		return err
	}
	for _, name := range p.summaryNames() {
		summary.name, summary.by = name, p.Summaries[name]
		if err := write(summary, p.summarize(main, summary.by)); err != nil {
			return err
		}
	}
	return nil
}

// DropDelivery removes a delivery and its tables. The collected values stay.
func (s *Service) DropDelivery(ctx context.Context, by model.Caller, name string) (delivery *model.Delivery, err error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	err = s.answers.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		stored, err := readDelivery(ctx, conn, name)
		if err != nil {
			return err
		}
		delivery = &stored.Delivery
		b := &build{Service: s, tx: tx, conn: conn, earlier: *delivery, delivery: delivery, by: by}
		if err := b.begin(ctx, nil); err != nil {
			return err
		}
		elements.QueuePurge(tx)
		return b.record(ctx, "drop", loads.Account{})
	})
	return delivery, explainTableFailure(err)
}

// explainTableFailure tells the caller what Postgres refused about a delivery's tables.
func explainTableFailure(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch class := failure.Code[:2]; {
	case failure.Code == "55P03":
		return model.Conflict("a call or a query is using the delivery's tables, so their columns cannot change now: try again when it " +
			"has ended")
	case class == "54":
		return model.Invalid("past a limit of Postgres (%s): split the delivery, or drop it and build it again if it has lost many columns",
			failure.Message)
	case class == "2B":
		return model.Conflict("%s: %s", failure.Message, failure.Detail)
	case class == "22", class == "23", failure.Code == "42701", failure.Code == "42710":
		// A number out of range, a constraint that the carrier added, or a name that is taken.
		return model.Invalid("the delivery cannot be stored: %s", failure.Message)
	}
	return err
}
