package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// evaluator computes every expression of a batch of records in one statement.
// The records' values travel only as its parameters.
type evaluator struct {
	conn *pgconn.PgConn
	// sent are the variables that expressions read, and computed those that they give.
	sent, computed []*variable
	arrays         [][]byte
}

const undefinedColumn = "42703"

func (c *compiler) openEvaluator() error {
	e := new(evaluator)
	for _, v := range c.variables {
		if v.sql == "" {
			continue
		}
		e.computed = append(e.computed, v)
		for _, input := range v.needs() {
			if input.sql == "" && !slices.Contains(e.sent, input) {
				e.sent = append(e.sent, input)
			}
		}
	}
	if len(e.computed) == 0 {
		return nil
	}
	config, err := pgconn.ParseConfig(c.ExpressionURL)
	if err != nil {
		return errors.New("rehearsal_url is not a valid libpq URL") // The parser's message would quote it.
	}
	config.RuntimeParams = map[string]string{
		"application_name": "datacall expressions", "search_path": pgx.Identifier{c.schemas.Patterns}.Sanitize(),
		"default_transaction_read_only": "on", "statement_timeout": "1min", "jit": "off", "plan_cache_mode": "force_generic_plan",
		"timezone": "UTC", "datestyle": "ISO, MDY", "client_encoding": "UTF8",
	}
	if e.conn, err = pgconn.ConnectConfig(c.ctx, config); err != nil {
		return err
	}
	c.evaluator, e.arrays = e, make([][]byte, len(e.sent)+1)
	if _, err = e.conn.Prepare(c.ctx, "evaluate", e.query(len(e.computed)), nil); err == nil {
		return nil
	}
	// The shortest query that fails ends with the expression at fault.
	for count, v := range e.computed {
		_, err := e.conn.Prepare(c.ctx, "", e.query(count+1), nil)
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == undefinedColumn && c.Reader == nil {
			return nil // It may be a column of the source.
		} else if ok {
			return &Error{Field: v.name, Setting: "sql", Reason: strings.TrimSpace(refused.Message + ". " + refused.Hint)}
		}
	}
	return err
}

func (v *variable) needs() []*variable {
	needs := slices.Clone(v.gates)
	for _, name := range sortedKeys(v.inputs) {
		needs = append(needs, v.inputs[name])
	}
	return needs
}

func (v *variable) column() string { return fmt.Sprintf(`"#%d"`, v.index) }

// sqlType has no modifier, since the value fits already. Types of the carrier's own are text to an expression.
func (v *variable) sqlType() string {
	match := builtinType.FindStringSubmatch(v.valueType)
	switch {
	case match == nil:
		return "text"
	case match[1] == "char" || match[1] == "character":
		return "bpchar"
	}
	return match[1] + match[4]
}

// query evaluates the first count expressions. Each sees only its own inputs, under
// its own names for them. Within a CASE, Postgres refuses a function that returns a set.
func (e *evaluator) query(count int) string {
	arrays, columns := []string{"generate_series(1, $1::integer)"}, []string{`"#record"`}
	for i, v := range e.sent {
		arrays, columns = append(arrays, fmt.Sprintf("unnest($%d::%s[])", i+2, v.sqlType())), append(columns, v.column())
	}
	var results []string
	from := fmt.Sprintf("ROWS FROM (%s) AS records (%s)", strings.Join(arrays, ", "), strings.Join(columns, ", "))
	for _, v := range e.computed[:count] {
		var inputs []string
		for _, name := range sortedKeys(v.inputs) {
			inputs = append(inputs, v.inputs[name].column()+" AS "+pgx.Identifier{name}.Sanitize())
		}
		gates, value := []string{"true"}, "(\n"+v.sql+"\n)"
		for _, gate := range v.gates {
			gates = append(gates, gate.column())
		}
		if v.condition {
			value = "(" + value + " AND true)"
		} else if v.fallback != nil {
			value = "coalesce(" + value + ", " + hds.QuoteLiteral(string(v.fallback)) + ")"
		}
		// An expression that others read is fenced, so that it is not evaluated again for each.
		fence := ""
		if slices.ContainsFunc(e.computed, func(other *variable) bool { return slices.Contains(other.needs(), v) }) {
			fence = " OFFSET 0"
		}
		from += fmt.Sprintf(", LATERAL (SELECT CASE WHEN %s THEN %s END AS %s FROM (SELECT %s) AS record%s) AS \"#step%d\"",
			strings.Join(gates, " AND "), value, v.column(), strings.Join(inputs, ", "), fence, v.index)
		results = append(results, v.column())
	}
	return "SELECT " + strings.Join(results, ", ") + " FROM " + from
}

// evaluate notes the failure of an expression in the record that it failed on, and goes on with the rest.
func (e *evaluator) evaluate(ctx context.Context, records []*record) error {
	if len(records) == 0 {
		return nil
	}
	e.arrays[0] = fmt.Append(e.arrays[0][:0], len(records))
	for i, v := range e.sent {
		e.arrays[i+1] = appendArray(e.arrays[i+1][:0], records, v)
	}
	result := e.conn.ExecPrepared(ctx, "evaluate", e.arrays, nil, nil)
	done := 0
	for ; result.NextRow(); done++ {
		if done == len(records) {
			_, _ = result.Close()
			return errNotOneValue
		}
		for i, v := range e.computed {
			v.take(records[done], tabular.Field{Text: result.Values()[i], Kind: tabular.Native})
		}
	}
	_, err := result.Close()
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil && done < len(records):
		return errNotOneValue
	case !ok || !strings.HasPrefix(failure.Code, "22"):
		return err
	case len(records) == 1:
		records[0].failure = failure.Message
		return nil
	}
	// Rows come as they are computed, so the failure is at the next record, unless the plan is unusual.
	next := min(done, len(records)-1)
	if err := e.evaluate(ctx, records[next:next+1]); err != nil {
		return err
	}
	rest := records[next+1:]
	if err := e.evaluate(ctx, rest[:len(rest)/2]); err != nil {
		return err
	}
	return e.evaluate(ctx, rest[len(rest)/2:])
}

var errNotOneValue = wrong("an expression must give one value for each record")

func appendArray(dst []byte, records []*record, v *variable) []byte {
	dst = append(dst, '{')
	for _, r := range records {
		value := r.values[v.index]
		if value == nil || r.faults[v.index] != nil {
			dst = append(dst, "NULL,"...)
			continue
		}
		dst = append(dst, '"')
		for _, c := range value {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"', ',')
	}
	dst[len(dst)-1] = '}'
	return dst
}

// Close ends the program's connection, if it has one.
func (p *Program) Close() {
	if p.evaluator != nil {
		_ = p.evaluator.conn.Close(context.Background())
	}
}
