package survey

import (
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
)

// minRecordsToSave is about where a scan costs more than keeping its answer.
const minRecordsToSave = 10_000

// savedAnswer is a row of the ledger's table_answers.
type savedAnswer struct {
	table    string
	question messages.Digest
	state    DataState
	answer   []byte
}

// answer runs a query that scans one table for one JSON value, unless the ledger remembers its answer.
func answer[T any](s *Survey, conn *pgx.Conn, table *Table, sql string) (T, error) {
	return remember(s, conn, table, sql, func(T) (found T, err error) {
		err = conn.QueryRow(s.ctx, sql, pgx.QueryExecModeExec).Scan(&found)
		return found, err
	})
}

// remember returns the ledger's answer to a question, if that is for this very state of the table and of those that
// its edits look in. Otherwise it calls find, with the answer for an earlier state or the zero value.
// The ledger is read in the survey's snapshot, so what it has is never from a later state.
func remember[T any](s *Survey, conn *pgx.Conn, table *Table, question string, find func(earlier T) (T, error)) (found T, err error) {
	saved := savedAnswer{table: table.Name, question: messages.DigestOf([]byte(s.routines + question)), state: s.decidingState(table)}
	if saved.state == "" || table.records < minRecordsToSave || !s.observer.seesLedger.Load() {
		return find(found)
	}
	const savedSQL = `SELECT state, answer FROM datacall.table_answers WHERE (table_name, question) = ($1, $2)`
	var earlier DataState
	err = conn.QueryRow(s.ctx, savedSQL, saved.table, saved.question).Scan(&earlier, &found)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) || earlier == saved.state {
		return found, err
	}
	found, err = find(found)
	if err != nil {
		return found, err
	}
	saved.answer, err = json.Marshal(found)
	s.unsaved = append(s.unsaved, saved)
	return found, err
}

// saveAnswers ignores failures, after which the next run only scans again.
func (s *Survey) saveAnswers() {
	for _, saved := range s.unsaved {
		_, _ = s.observer.pool.Exec(s.ctx, `WITH outdated AS (
				DELETE FROM datacall.table_answers WHERE saved_on < current_date - 400 AND (table_name, question) <> ($1, $2))
			INSERT INTO datacall.table_answers VALUES ($1, $2, $3, $4)
			ON CONFLICT (table_name, question) DO UPDATE SET (state, answer, saved_on) = ($3, $4, current_date)`,
			saved.table, saved.question, saved.state, saved.answer)
	}
	s.unsaved = nil
}
