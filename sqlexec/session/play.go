package session

import (
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/script"
)

// minRowsToAnalyze is about where the planner's guess for a new table starts to hurt.
const minRowsToAnalyze = 1000

// Play runs statements in order, and gives the rows of extract's to out. With no
// out, it drops them. If there is a then, it is called to queue what can share
// the last statement's round trip.
func (t *Transaction) Play(statements []script.Statement, out *Output, then func()) error {
	growth := tableGrowth{}
	for i, statement := range statements {
		var tag pgconn.CommandTag
		to, err := t.PrepareReply(statement, out)
		if err != nil {
			return err
		}
		to.done = func(done pgconn.CommandTag) { tag = done }
		if err := t.queueExecute(statement, to); err != nil {
			return err
		}
		t.queueMemoryCheck()
		last := i == len(statements)-1
		if last && then != nil {
			then()
		}
		if err := t.syncChecked(); err != nil {
			return err
		}
		if !last && growth.add(statement.Fills, tag.RowsAffected()) {
			// Autovacuum never sees an uncommitted table.
			analyze := script.Statement{Place: statement.Place, SQL: "ANALYZE " + statement.Fills}
			if err := t.Play([]script.Statement{analyze}, nil, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Transaction) PrepareReply(statement script.Statement, out *Output) (reply, error) {
	if out == nil || statement.Script != script.Extract {
		return reply{}, nil
	}
	fields, err := t.Describe(statement)
	if err != nil || fields == nil {
		return reply{}, err
	}
	columns, err := t.nameColumns(fields)
	if err != nil {
		return reply{}, err
	}
	return reply{row: out.row, oversizedRow: out.oversizedRow}, out.beginSet(statement.Place, columns)
}

// Ask runs one statement that holds a pattern's SQL, and gives its rows to row. It passes over any that is too large.
func (t *Transaction) Ask(statement script.Statement, row func(values [][]byte) error) error {
	if err := t.queueExecute(statement, reply{row: row, oversizedRow: func() error { return nil }}); err != nil {
		return err
	}
	return t.syncChecked()
}

// tableGrowth counts the rows put into scratch tables, by name.
type tableGrowth map[string]struct{ rows, analyzed int64 }

// add reports whether the table has doubled since it was last worth analyzing.
func (g tableGrowth) add(table string, rows int64) bool {
	if table == "" {
		return false
	}
	size := g[table]
	size.rows += rows
	due := size.rows >= max(minRowsToAnalyze, 2*size.analyzed)
	if due {
		size.analyzed = size.rows
	}
	g[table] = size
	return due
}
