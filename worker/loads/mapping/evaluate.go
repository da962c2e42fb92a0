package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// evaluator computes every expression of a batch of records in one statement.
// The records' values travel only as its parameters.
type evaluator struct {
	*session
	// sent are the variables that expressions read, and computed those that they give.
	sent, computed []*variable
	arrays         [][]byte
}

const undefinedColumn = "42703"

func (c *compiler) openEvaluator() (err error) {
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
	e.session, err = newSession(c.Expressions, c.schemas)
	if err != nil {
		return err
	}
	c.evaluator, e.arrays = e, make([][]byte, len(e.sent)+1)
	if err = e.use(c.ctx, func() error { return e.prepare(c.ctx) }); err == nil || e.conn == nil || e.interrupted(err) {
		return err
	}
	// The shortest query that fails ends with the expression at fault.
	for count, v := range e.computed {
		err := e.use(c.ctx, func() error {
			_, err := e.conn.Prepare(c.ctx, "", e.query(count+1), nil)
			return err
		})
		if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == undefinedColumn && c.Reader == nil {
			return nil // It may be a column of the source.
		} else if ok {
			return &Error{Field: v.name, Setting: "sql", Reason: strings.TrimSpace(refused.Message + ". " + refused.Hint)}
		}
	}
	return err
}

// prepare names no statement, so that one which is cancelled leaves none behind.
func (e *evaluator) prepare(ctx context.Context) (err error) {
	if !e.prepared {
		_, err = e.conn.Prepare(ctx, "", e.query(len(e.computed)), nil)
		e.prepared = err == nil
	}
	return err
}

// evaluate notes the failure of an expression in the record that it failed on, and goes on with the rest.
func (e *evaluator) evaluate(ctx context.Context, records []*record) error {
	if len(records) == 0 {
		return nil
	}
	var done int
	err := e.use(ctx, func() (err error) {
		records = records[done:] // After an interruption, those that have their values are not sent again.
		done, err = e.attempt(ctx, records)
		return err
	})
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

// attempt returns how many records it has given their values.
func (e *evaluator) attempt(ctx context.Context, records []*record) (done int, err error) {
	if err := e.prepare(ctx); err != nil || len(records) == 0 {
		return 0, err
	}
	e.arrays[0] = fmt.Append(e.arrays[0][:0], len(records))
	for i, v := range e.sent {
		e.arrays[i+1] = appendArray(e.arrays[i+1][:0], records, v)
	}
	result := e.conn.ExecPrepared(ctx, "", e.arrays, nil, nil)
	for ; result.NextRow(); done++ {
		if done == len(records) {
			_, _ = result.Close()
			return done, errNotOneValue
		}
		for i, v := range e.computed {
			v.take(records[done], pgvalue.Field{Text: result.Values()[i], Kind: pgvalue.Native})
		}
	}
	_, err = result.Close()
	return done, err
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
		p.evaluator.close()
	}
}
