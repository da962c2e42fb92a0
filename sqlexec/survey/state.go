package survey

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/findings"
)

// DataState stands for all that a run read. Two equal ones mean that no record,
// definition or edit of its tables changed between them, by any means. It is empty
// where that cannot be told, as for a foreign table or one with row security.
type DataState string

// StateOfNoTable is that of a run that read none.
var StateOfNoTable = stateOf(nil)

// SameAs reports that both states are known and equal.
func (s DataState) SameAs(other DataState) bool { return s != "" && s == other }

// tableStateSQL relies on every new version of a row carrying its writer's transaction id,
// which no earlier snapshot has seen. So only a table with the same rows has the same ids in the same numbers.
const tableStateSQL = `SELECT coalesce(sum(records), 0)::bigint, concat(sum(hashtextextended(concat(xmin, ' ', records), 0))),
		json_object_agg(xmin::text, records) FILTER (WHERE writes <= %d),
		ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 ORDER BY attnum)::text, current_date::text
	FROM (SELECT xmin, count(*) AS records, count(*) OVER () AS writes FROM %s GROUP BY xmin) AS written`

// writes counts a table's records by the transaction that wrote them. It is nil for a table that has more than maxWrites.
type writes map[string]int64

const maxWrites = 20_000

// areAllIn reports that there are some, and that a table has not lost a record of any. It cannot have gained one.
func (w writes) areAllIn(now writes) bool {
	for id, records := range w {
		if now[id] != records {
			return false
		}
	}
	return len(w) > 0
}

func (w writes) without(known writes) writes {
	rest := maps.Clone(w)
	maps.DeleteFunc(rest, func(id string, _ int64) bool { return known[id] > 0 })
	return rest
}

// routinesStateSQL covers the rules and any function that a view calls, and then the registry's documents.
const routinesStateSQL = `SELECT coalesce(sum(hashtextextended(concat(oid, ' ', xmin), 0)), 0)::text,
		ARRAY(SELECT concat(objoid, ' ', xmin) FROM pg_description WHERE objoid >= 16384 AND classoid = 'pg_proc'::regclass)::text
	FROM pg_proc WHERE oid >= 16384`

// readStates reads those of [Survey.deciding] that have not been read yet.
func (s *Survey) readStates(conn *pgx.Conn, table *Table) error {
	for _, each := range s.deciding(table) {
		if each.stateRead {
			continue
		}
		if err := each.readState(s.ctx, conn); err != nil {
			return err
		}
		each.stateRead = true
	}
	return nil
}

// decidingState covers all of [Survey.deciding], and is unknown if any of theirs is.
func (s *Survey) decidingState(table *Table) DataState {
	var parts []string
	for _, each := range s.deciding(table) {
		if each.state == "" {
			return ""
		}
		parts = append(parts, string(each.state))
	}
	return stateOf(parts)
}

func (t *Table) readState(ctx context.Context, conn *pgx.Conn) error {
	family := t.family()
	opaque := slices.ContainsFunc(family, func(r *Relation) bool { return r.Kind == kindForeignTable || r.RowSecurity })
	if opaque || !t.ReadsWhole {
		return nil
	}
	var contents, columns, today string
	row := conn.QueryRow(ctx, fmt.Sprintf(tableStateSQL, maxWrites, t.Source), t.OID)
	if err := row.Scan(&t.records, &contents, &t.writes, &columns, &today); err != nil {
		return err
	}
	parts := []string{columns}
	for _, member := range family {
		parts = append(parts, member.Version)
	}
	if t.Definition.ReadsClock() {
		parts = append(parts, today)
	}
	t.shape = stateOf(parts)
	t.state = stateOf([]string{string(t.shape), contents})
	return nil
}

func (s *Survey) DataState(names []string) DataState {
	parts := append(s.Layout.Versions(names), s.routines)
	for _, table := range s.audited(names) {
		state := s.decidingState(table)
		if state == "" {
			return ""
		}
		parts = append(parts, string(state), table.definitionState())
	}
	return stateOf(parts)
}

func (t *Table) definitionState() string {
	definition, _ := json.Marshal(t.Definition) // Neither can fail to encode.
	nils, _ := json.Marshal(t.nils)
	return string(definition) + string(nils)
}

func stateOf(parts []string) DataState {
	return DataState(messages.DigestOf(fmt.Appendf(nil, "%q", parts)))
}

// TableActivity has another stamp within some seconds of a change to its table or its totals. It
// costs no scan, but goes by Postgres's statistics, which lag and count work that was rolled back.
type TableActivity struct {
	Table, Stamp string
}

// Present is how some tables stand now. It is zero where that cannot be told, as for a table that is locked.
type Present struct {
	State DataState
	Books *books.Review
}

// Present reads the tables of a run's outcome. That takes one scan of each, unless it has totals and has changed.
func (o *Observer) Present(ctx context.Context, tables []string) (Present, error) {
	now := o.NewSurvey(ctx, "")
	err := now.Look(func(conn *pgx.Conn) error {
		for _, table := range now.audited(tables) {
			if err := now.readStates(conn, table); err != nil {
				return err
			}
			if err := now.tie(conn, table); err != nil {
				return err
			}
		}
		return nil
	})
	if _, unreadable := errors.AsType[*findings.PatternError](err); unreadable || errors.Is(err, ErrStartOver) {
		return Present{}, nil
	}
	if err != nil {
		return Present{}, err
	}
	review := new(books.Review)
	review.Standing, review.Differences = now.Books(tables)
	return Present{State: now.DataState(tables), Books: review}, nil
}

// Activity lists each table and view of the base schema.
func (o *Observer) Activity(ctx context.Context) ([]TableActivity, error) {
	now := o.NewSurvey(ctx, "")
	writes := map[uint32]int64{}
	err := now.Look(func(conn *pgx.Conn) error {
		if err := now.readTotals(conn); err != nil {
			return err
		}
		rows, _ := conn.Query(
			ctx,
			`SELECT oid, pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid)
			FROM unnest($1::oid[]) AS oid`,
			slices.Collect(maps.Keys(now.Layout.ByOID)),
		)
		var oid uint32
		var count int64
		_, err := pgx.ForEachRow(rows, []any{&oid, &count}, func() error {
			writes[oid] = count
			return nil
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	totals, _ := json.Marshal(now.tied.totals) // Nothing in them can fail to encode.
	totalsState := string(messages.DigestOf(totals))
	var activity []TableActivity
	for name, r := range now.Layout.ByName {
		parts := []string{now.routines, now.Table(r).definitionState()}
		if now.Table(r).Definition.Totals != nil {
			parts = append(parts, totalsState)
		}
		for _, table := range now.deciding(now.Table(r)) {
			for _, member := range table.family() {
				parts = append(parts, member.Version, strconv.FormatInt(writes[member.OID], 10))
			}
		}
		activity = append(activity, TableActivity{Table: name, Stamp: string(stateOf(parts))})
	}
	return activity, nil
}
