package sqlexec

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/isolation"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Question asks for the records behind one row of an earlier run's result.
type Question struct {
	// Set counts from 0, and must have an explain query.
	Set int
	// Keys name the row.
	Keys []Key
	// Columns are those wanted of the explain query. Any that it lacks is passed over.
	Columns []string

	// Tables are those that the run read, LeftOut the records that it excluded, and Allow the withheld columns that it could read.
	Tables  []string
	LeftOut []findings.ExcludedRecord
	Allow   []string
}

// Key is a row's value in one column, as Postgres wrote it, or nil for null.
type Key struct {
	Column string
	Value  []byte
}

// Tracer takes the records behind a row. Its one set has tableoid, ctid, and then the wanted columns as numeric or text.
type Tracer interface {
	session.Sink
	// Trace follows the last row. The connection is on the worker's role and in the query's snapshot, and the
	// tables, which are all that the records may be in, are still locked. So each place still holds its record.
	Trace(ctx context.Context, conn *pgx.Conn, tables map[uint32]TracedTable) error
}

// TracedTable is the whole table of a partition, or of itself.
type TracedTable struct {
	Schema, Name string
	Key          []string
	// KeyWithheld means that patterns may not read all of its key.
	KeyWithheld bool
}

// Explain runs a pattern's setup and then an explain query, in the sandbox, and returns the state of the question's tables.
// Its errors are those of [Sandbox.RunWith].
func (s *Sandbox) Explain(
	ctx context.Context, p *messages.Pattern, args messages.Arguments, question Question, tracer Tracer,
) (state survey.DataState, err error) {
	statements, err := admit(script.CompileExplain(p, args, s.site, question.Set))
	if err != nil {
		return "", err
	}
	r := &run{sandbox: s, pattern: p, statements: statements, sink: tracer}
	r.expect(question.Tables)
	r.expect(standin.TablesOf(question.Allow))
	err = s.patterns.Transact(ctx, s.limits.Time, func(t *session.Transaction) error {
		return r.untilSteady(t, func(a *attempt) (err error) {
			state, err = a.explain(question, tracer)
			return err
		})
	})
	return state, err
}

func (a *attempt) explain(question Question, tracer Tracer) (survey.DataState, error) {
	if err := a.Sync(); err != nil {
		return "", err
	}
	if err := a.inspect(question.Tables); err != nil {
		return "", err
	}
	tables, err := a.tracedTables(question.Tables)
	if err != nil {
		return "", err
	}
	statements, err := a.stageAsThen(question)
	if verdict, refused := errors.AsType[standin.Verdict](err); refused {
		return "", findings.Errorf("its tables cannot be read as the run read them: %s", string(verdict))
	}
	if err != nil {
		return "", err
	}
	last := len(statements) - 1
	if err := a.Play(statements[:last], nil, nil); err != nil {
		return "", err
	}
	if err := a.listRecords(statements[last], question); err != nil {
		return "", err
	}
	err = a.survey.Look(func(conn *pgx.Conn) error { return tracer.Trace(a.Ctx, conn, tables) })
	return a.survey.DataState(question.Tables), err
}

// tracedTables has only what the result read, so that an explain query cannot have the worker look into any other table.
func (a *attempt) tracedTables(names []string) (map[uint32]TracedTable, error) {
	catalog, err := standin.ReadCatalog(a.Transaction, a.Role.Config.User)
	if err != nil {
		return nil, err
	}
	tables := map[uint32]TracedTable{}
	for _, table := range a.survey.Direct(names) {
		described := catalog[table.Name]
		isWithheld := func(column string) bool { return !slices.Contains(described.ColumnNames(true), column) }
		traced := TracedTable{
			Schema: a.Role.Schemas.Base, Name: table.Name, Key: described.Key,
			KeyWithheld: !described.Exposed() || slices.ContainsFunc(described.Key, isWithheld),
		}
		for _, member := range a.survey.Layout.Underneath([]string{table.Name}) {
			tables[member.OID] = traced
		}
	}
	// Reading the catalog has changed the search path.
	_, err = a.rewind()
	return tables, err
}

// stageAsThen returns the statements to run: on stand-ins if the run did not see the tables as they are.
func (a *attempt) stageAsThen(question Question) ([]script.Statement, error) {
	exposed := a.exposed(a.expected)
	dropsInvalid := a.pattern.ValidOnly && a.countInvalid(exposed) > 0
	if !dropsInvalid && len(question.LeftOut)+len(question.Allow) == 0 {
		return a.statements, nil
	}
	task := isolation.Task{Pattern: a.pattern, Statements: a.statements, Limits: a.sandbox.limits, Allow: question.Allow, Tables: exposed}
	stage, err := isolation.Without(a.Transaction, a.survey, task, question.LeftOut)
	if err != nil {
		return nil, err
	}
	return stage.Statements, nil
}

var numberTypes = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID}

// listRecords gives the sink the explain query's rows that have the question's keys.
func (a *attempt) listRecords(query script.Statement, question Question) error {
	fields, err := a.Describe(query)
	if err != nil {
		return err
	}
	var wanted []string
	for _, column := range question.Columns {
		at := slices.IndexFunc(fields, func(field pgproto3.FieldDescription) bool { return string(field.Name) == column })
		switch {
		case at < 0:
		case slices.Contains(numberTypes, fields[at].DataTypeOID):
			wanted = append(wanted, sqltext.Name(column)+"::pg_catalog.numeric")
		default:
			wanted = append(wanted, sqltext.Name(column)+"::pg_catalog.text")
		}
	}
	// A literal takes its key's type, so Postgres can use an index and pass over partitions.
	conditions := []string{"true"}
	for _, key := range question.Keys {
		test := " IS NULL"
		if key.Value != nil {
			test = " = " + script.Literal(string(key.Value))
		}
		conditions = append(conditions, sqltext.Name(key.Column)+test)
	}
	selection := query.SelectRecords(wanted, strings.Join(conditions, " AND "))
	selection.Script = script.Extract // Only those give their rows to a sink.

	// No record may be passed over for its size.
	limits := a.sandbox.limits
	limits.Excluded = 0
	err = a.Play([]script.Statement{selection}, &session.Output{Sink: a.sink, Limits: limits}, a.QueueSnapshotCheck)
	if failure, ok := errors.AsType[*findings.PatternError](err); ok && failure.Script == script.Extract {
		failure.Script = script.Explain
	}
	return err
}
