package isolation

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Without sets a stage on which the task's statements see what an earlier run saw: all but the records that it left
// out, which are found by their keys and not by a search. A pattern for valid records also does not see any that is invalid now.
func Without(t *session.Transaction, surveyed *survey.Survey, task Task, leftOut []findings.ExcludedRecord) (*standin.Stage, error) {
	iso := New(task, surveyed)
	if err := iso.setUp(t); err != nil {
		return nil, err
	}
	if task.Pattern.ValidOnly {
		if err := iso.suspectInvalid(); err != nil {
			return nil, err
		}
	}
	for _, table := range iso.tables {
		if err := iso.suspectByKey(table, leftOut); err != nil {
			return nil, err
		}
	}
	iso.QueueRewind(iso.everything().SQL())
	return iso.Stage, nil
}

func (iso *isolation) suspectByKey(table *standin.Table, leftOut []findings.ExcludedRecord) error {
	var keys []string
	for _, record := range leftOut {
		if record.Table == table.Name {
			keys = append(keys, record.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	// The rest is as [keyOf] names a record that has no key.
	const findSQL = `SELECT %s FROM %s AS selected WHERE coalesce(%s, 'ctid=' || ctid::text ||
		coalesce(' in ' || (SELECT relname FROM pg_class WHERE oid = nullif(selected.tableoid, %s::regclass)), '')) = ANY ($1)`
	source := iso.surveyed(table).Source
	sql := fmt.Sprintf(findSQL, survey.RecordJSON(source), source, iso.keySQL(table), sqltext.Text(source))
	return iso.survey.Look(func(conn *pgx.Conn) error {
		rows, _ := conn.Query(iso.Ctx, sql, pgx.QueryExecModeExec, keys)
		places, err := pgx.CollectRows(rows, pgx.RowTo[survey.Location])
		for _, place := range places {
			iso.suspects = append(iso.suspects, suspect{Record: standin.Record{Location: place, Table: table}})
		}
		return err
	})
}
