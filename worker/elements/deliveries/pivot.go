package deliveries

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	texttemplate "text/template"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/model"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var queries = texttemplate.Must(texttemplate.New("").
	Funcs(texttemplate.FuncMap{"quote": func(name string) string { return sqltext.Name(name) }, "literal": sqltext.Text, "inUnit": inUnit}).
	ParseFS(sqlFiles, "sql/*.sql"))

func render[T any](file string, data T) string {
	var sql strings.Builder
	if err := queries.ExecuteTemplate(&sql, file, data); err != nil {
		panic(err) // The queries and their data are both ours.
	}
	return sql.String()
}

// pivot turns a plan's values into rows, by way of temporary tables:
//
//	picked          each version of each element, with its scale and rules
//	sources         each segment, with its own period and the delivery's
//	keys            each set of identifiers, with the entity that it translates to and the target that it is grouped in
//	delivered_rows  each row of the result
//	placed          the row for each set of identifiers in each segment
type pivot struct {
	*plan
	conn       *pgx.Conn
	schema     string
	rowFilters []string
	// Segments is the condition on element_values.
	Segments string
	// Renamed means that some entity has several sets of identifiers, Shared that a row
	// has an entity more than once, and Merged that a row has several entities.
	Renamed, Shared, Merged bool
	Columns                 string
}

// run prepares the temporary tables and checks them, and returns the query for the rows.
func (p *pivot) run(ctx context.Context, columns []column) (string, error) {
	columns = columns[:len(p.elements)]
	var definitions []string
	for _, c := range columns {
		definitions = append(definitions, sqltext.Name(c.Name)+" "+c.Type)
	}
	p.Columns = strings.Join(definitions, ", ")
	if err := p.pickElements(ctx); err != nil {
		return "", err
	}
	if err := p.pickSources(ctx); err != nil {
		return "", err
	}
	if shortcut := p.planDirect(columns); shortcut != nil {
		if rows, err := shortcut.run(ctx); rows != "" || err != nil {
			return rows, err
		}
	}
	for _, step := range []func(context.Context) error{p.findReported, p.placeKeys, p.refuseClashes} {
		if err := step(ctx); err != nil {
			return "", err
		}
	}
	return render("pivot.sql", p), nil
}

func (p *pivot) temporary(ctx context.Context, name, query string, args ...any) error {
	// The tables are new each time, so no statement about them is worth preparing.
	_, err := p.conn.Exec(ctx, "CREATE TEMP TABLE "+name+" ON COMMIT DROP AS "+query,
		append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
	if err == nil {
		_, err = p.conn.Exec(ctx, "ANALYZE pg_temp."+name)
	}
	return err
}

func (p *pivot) pickElements(ctx context.Context) error {
	return p.temporary(ctx, "picked", `
		SELECT name AS element, version, position::integer, latest->>'type' IN ('number', 'integer') AS numeric,
			coalesce(definition->>'scale', '1')::numeric AS scale, coalesce(latest->>'scale', '1')::numeric AS current_scale,
			coalesce(latest->>'combine', '') AS combine, coalesce(latest->>'over_time', '') AS over_time
		FROM (SELECT *, first_value(definition) OVER (PARTITION BY name ORDER BY version DESC) AS latest
			FROM element_versions JOIN unnest($1::text[]) WITH ORDINALITY AS chosen (name, position) USING (name)) AS versions`, p.elements)
}

func (p *pivot) pickSources(ctx context.Context) error {
	var ids []int64
	var labels, idTexts, spans []string
	var starts, ends, periodStarts, periodEnds []time.Time
	for _, from := range p.sources {
		target := p.periods[from.target]
		ids = append(ids, from.id)
		starts = append(starts, from.span.Start)
		ends = append(ends, from.span.End)
		labels = append(labels, target.Label)
		periodStarts = append(periodStarts, target.Start)
		periodEnds = append(periodEnds, target.End)
		idTexts, spans = append(idTexts, fmt.Sprint(from.id)), append(spans, from.span.Label)
	}
	// As constants, these let the planner pass over the other periods' partitions.
	p.Segments = fmt.Sprintf("v.period = ANY ('{%s}') AND v.segment = ANY ('{%s}')", strings.Join(spans, ","), strings.Join(idTexts, ","))
	return p.temporary(ctx, "sources",
		`SELECT * FROM unnest($1::bigint[], $2::date[], $3::date[], $4::text[], $5::date[], $6::date[], $7::text[])
		AS sources (segment, starts, ends, period, period_start, period_end, span)`, ids, starts, ends, labels, periodStarts, periodEnds,
		spans)
}

func (p *pivot) findReported(ctx context.Context) error {
	err := p.temporary(ctx, "reported", `SELECT DISTINCT segment, identifiers FROM element_values v
		WHERE `+p.Segments+` AND element IN (SELECT element FROM pg_temp.picked)`)
	if err != nil {
		return err
	}
	return p.findKeys(ctx, "SELECT identifiers FROM pg_temp.reported")
}

// findKeys takes the query for the sets of identifiers, which may repeat.
func (p *pivot) findKeys(ctx context.Context, reported string) error {
	if err := p.temporary(ctx, "parsed",
		"SELECT identifiers, identifiers::jsonb AS known FROM ("+reported+") AS reported GROUP BY identifiers"); err != nil {
		return err
	}
	lookups := &lookups{pivot: p, from: "pg_temp.parsed", sql: map[string]string{}}
	// An entity is one thing under its old and new identifiers, so that a figure to date is not counted under both.
	entity := "row_number() OVER ()"
	if translated := p.translatedIdentifiers(); len(translated) > 0 {
		renamed, err := lookups.object(ctx, translated)
		if err != nil {
			return err
		}
		entity = `dense_rank() OVER (ORDER BY (known || ` + renamed + `)::text COLLATE "C")`
	}
	target, err := lookups.object(ctx, p.By)
	if err != nil {
		return err
	}
	return p.temporary(ctx, "keys",
		fmt.Sprintf(`SELECT identifiers, (%s)::integer AS entity, %s AS target FROM %s`, entity, target, lookups.from))
}

func (p *pivot) placeKeys(ctx context.Context) error {
	err := p.temporary(ctx, "placed", `SELECT (dense_rank() OVER (ORDER BY period_start, target::text COLLATE "C"))::integer AS row, *
		FROM pg_temp.reported JOIN pg_temp.sources USING (segment) JOIN pg_temp.keys USING (identifiers)`)
	if err != nil {
		return err
	}
	if err := p.temporary(ctx, "delivered_rows",
		`SELECT DISTINCT ON (row) row, period, period_start, period_end, target FROM pg_temp.placed`); err != nil {
		return err
	}
	return p.conn.QueryRow(ctx, `SELECT (SELECT count(*) > max(entity) FROM pg_temp.keys), sum(times) > count(*), count(*) > max(row)
		FROM (SELECT row, count(*) AS times FROM pg_temp.placed GROUP BY row, entity) AS entities`,
		pgx.QueryExecModeDescribeExec).Scan(&p.Renamed, &p.Shared, &p.Merged)
}

var clashAdvice = map[string]string{
	"twice":     "Both report the same thing. Correct one, choose between them with requests, or let the element hang on recipient",
	"over_time": "They are for different periods. Give the element over_time: sum or last, or deliver the shorter periods",
	"combine":   "They have different identifiers. Give the element combine: sum, min or max, or deliver by all of its identifiers",
}

func (p *pivot) refuseClashes(ctx context.Context) error {
	if !p.Shared && (!p.Merged || len(p.combinable()) == len(p.elements)) {
		return nil
	}
	var cause, element, row, first, second string
	err := p.conn.QueryRow(ctx, render("clash.sql", p), pgx.QueryExecModeDescribeExec).Scan(&cause, &element, &row, &first, &second)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return model.Conflict("two values for one cell: %s at %s is in %s and in %s. %s", element, row, first, second, clashAdvice[cause])
}
