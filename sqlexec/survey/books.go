package survey

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

//go:embed books_figures.sql
var figuresSQL string

// missingRejectsSQL yields the rejects whose records some table should have.
const missingRejectsSQL = `datacall.load_runs AS run JOIN datacall.load_rejects AS reject
	ON reject.run = run.id AND run.open_rejects + run.dismissed_rejects > 0 AND settled_by IS NULL AND NOT not_a_record`

// tied is how the tables stand against the books, as far as they have been examined.
type tied struct {
	totals     []books.Total
	totalsRead bool
	figures    map[*Table][]books.Figure
	// reconciliation is nil while no table has figures. It holds only for the measures that they give.
	reconciliation *books.Reconciliation
}

// gives reports that a table's records count toward an account.
func (t *Table) gives(account books.Account) bool {
	totals := t.Definition.Totals
	return account.Measure.In(totals) != "" && totals.Line == account.Line
}

// bookedTables are all that give some measure.
func (s *Survey) bookedTables() []*Table {
	defined := sqltext.Union(slices.Collect(maps.Keys(s.definitions.Packed)), slices.Collect(maps.Keys(s.definitions.Own)))
	return slices.DeleteFunc(s.Direct(defined), func(t *Table) bool { return t.Definition.Totals == nil })
}

// tie adds up a table, and the others that give the same measures. Where it has no totals, that costs one query.
func (s *Survey) tie(conn *pgx.Conn, table *Table) error {
	if table.Definition.Totals == nil {
		return nil
	}
	if err := s.readTotals(conn); err != nil {
		return err
	}
	if !slices.ContainsFunc(s.tied.totals, func(total books.Total) bool { return table.gives(total.Account) }) {
		return nil
	}
	for _, other := range s.bookedTables() {
		isShared := func(measure books.Measure) bool {
			account := books.Account{Line: table.Definition.Totals.Line, Measure: measure}
			return table.gives(account) && other.gives(account)
		}
		if !slices.ContainsFunc(books.Measures, isShared) {
			continue
		}
		if err := s.readFigures(conn, other); err != nil {
			return explainEditsFailure(other.Name, err)
		}
	}
	s.reconcile("")
	return nil
}

func (s *Survey) reconcile(tolerance books.Tolerance) {
	figures := slices.Concat(slices.Collect(maps.Values(s.tied.figures))...)
	s.tied.reconciliation = books.Reconcile(s.tied.totals, figures, tolerance)
}

func (s *Survey) readTotals(conn *pgx.Conn) (err error) {
	if s.tied.totalsRead || !s.observer.seesLedger.Load() {
		return nil
	}
	if !s.observer.seesTotals.Load() {
		var stored bool
		if err := conn.QueryRow(s.ctx, `SELECT to_regclass('datacall.book_totals') IS NOT NULL`).Scan(&stored); err != nil || !stored {
			return err
		}
		s.observer.seesTotals.Store(true)
	}
	s.tied.totals, err = registry.Totals(s.ctx, conn)
	s.tied.totalsRead, s.tied.figures = err == nil, map[*Table][]books.Figure{}
	return err
}

func (s *Survey) readFigures(conn *pgx.Conn, table *Table) error {
	if _, read := s.tied.figures[table]; read {
		return nil
	}
	if err := s.readStates(conn, table); err != nil {
		return err
	}
	if err := s.readProfile(conn, table); err != nil {
		return err
	}
	kind := "'valid'::text"
	if table.Profile.Invalid() > 0 {
		kind = "CASE WHEN " + edits.FirstBrokenSQL(table.Definition.Rejecting()) + " IS NULL THEN 'valid' ELSE 'excluded' END"
	}
	stored, err := answer[[]books.Figure](s, conn, table, table.figuresSQL(table.Source, kind))
	if err != nil {
		return err
	}
	rejected, err := s.rejectedFigures(conn, table)
	if err != nil {
		return err
	}
	s.tied.figures[table] = append(stored, rejected...)
	return nil
}

// rejectedFigures goes by the values that each load kept of its rejects.
func (s *Survey) rejectedFigures(conn *pgx.Conn, table *Table) (figures []books.Figure, err error) {
	// A domain would refuse the nulls of the columns that were not kept.
	const columnsSQL = `SELECT string_agg(format('%I %s', attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), -1)), ', ')
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`
	var columns string
	if err := conn.QueryRow(s.ctx, columnsSQL, table.OID).Scan(&columns); err != nil {
		return nil, err
	}
	records := `(SELECT kept.* FROM ` + missingRejectsSQL + `, jsonb_array_elements(booked) AS given,
		jsonb_to_record(given -> 'values') AS kept (` + columns + `) WHERE given ->> 'table' = ANY ($1) OFFSET 0) AS rejected`
	err = conn.QueryRow(s.ctx, table.figuresSQL(records, "'rejected'::text"), table.familyNames()).Scan(&figures)
	return figures, err
}

func (t *Table) familyNames() (names []string) {
	for _, member := range t.family() {
		names = append(names, member.Name)
	}
	return names
}

func (t *Table) figuresSQL(records, kind string) string {
	totals := t.Definition.Totals
	parts := []string{
		"{records}", records, "{kind}", kind, "{line}", sqltext.Text(totals.Line) + "::text",
		"{company}", sqltext.Name(totals.Company), "{state}", sqltext.Name(totals.State), "{period}", sqltext.Name(t.Definition.Period),
	}
	for _, measure := range books.Measures {
		amount := measure.In(totals)
		if amount == "" {
			amount = "NULL::numeric"
		}
		parts = append(parts, "{"+string(measure)+"}", amount)
	}
	return strings.NewReplacer(parts...).Replace(figuresSQL)
}

// Books says how examined tables stand against the totals of the measures that they give.
func (s *Survey) Books(names []string) (books.Standing, []books.Tie) {
	tables := s.audited(names)
	return s.tied.reconciliation.Standing(func(account books.Account) bool {
		return slices.ContainsFunc(tables, func(t *Table) bool { return t.gives(account) })
	})
}

// isComplete reports that totals vouch for a month of each of some measures, in one of a table's books.
func (s *Survey) isComplete(table *Table, of book, month string, measures ...books.Measure) bool {
	if table.Definition.Totals == nil {
		return false
	}
	vouched := false
	for _, measure := range measures {
		account := books.Account{Company: of.Company, State: of.State, Line: table.Definition.Totals.Line, Measure: measure}
		if !table.gives(account) {
			continue
		}
		if !s.tied.reconciliation.IsComplete(account, month) {
			return false
		}
		vouched = true
	}
	return vouched
}

// allComplete is [Survey.isComplete] for each company and state within scope that has a record or a total. There must be one.
func (s *Survey) allComplete(table *Table, scope book, month string, measures ...books.Measure) bool {
	known := map[book]bool{}
	for _, figure := range s.tied.figures[table] {
		known[book{Company: figure.Company, State: figure.State}] = true
	}
	for _, total := range s.tied.totals {
		if table.gives(total.Account) {
			known[book{Company: total.Company, State: total.State}] = true
		}
	}
	vouched := false
	for each := range known {
		if !(edits.NilPeriod{Company: scope.Company, State: scope.State}).Covers(each.Company, each.State) {
			continue
		}
		if !s.isComplete(table, each, month, measures...) {
			return false
		}
		vouched = true
	}
	return vouched
}

// periodOf is [Table.period], less the missing months for which the books show that there is nothing to load.
func (s *Survey) periodOf(table *Table) (period messages.Period) {
	period = table.period()
	if s.tied.reconciliation == nil {
		return period
	}
	period.Missing = slices.DeleteFunc(period.Missing, func(month string) bool {
		measures := []books.Measure{books.WrittenPremium, books.PaidLoss}
		if slices.Contains([]string{"03", "06", "09", "12"}, month[len(month)-2:]) {
			measures = books.Measures
		}
		complete := s.allComplete(table, book{}, month, measures...)
		if complete {
			period.Nil = append(period.Nil, month)
		}
		return complete
	})
	slices.Sort(period.Nil)
	return period
}

// TiedBooks is how all tables stand against the books.
type TiedBooks struct {
	*books.Reconciliation
	// Unplaced counts the rejects that may belong in a figure and are in none, since not all of their values could be read.
	Unplaced int64
}

// Tie sets every total beside the tables as they are now. A tolerance that is not empty takes the place of each total's own.
func (o *Observer) Tie(ctx context.Context, tolerance books.Tolerance) (found TiedBooks, err error) {
	now := o.NewSurvey(ctx, "")
	err = now.Look(func(conn *pgx.Conn) error {
		if err := now.readTotals(conn); err != nil || len(now.tied.totals) == 0 {
			return err
		}
		var names []string
		for _, table := range now.bookedTables() {
			if err := now.readFigures(conn, table); err != nil {
				return explainEditsFailure(table.Name, err)
			}
			names = append(names, table.familyNames()...)
		}
		return conn.QueryRow(ctx, `SELECT count(*) FROM `+missingRejectsSQL+`
			WHERE tables && $1 AND coalesce(booked @? '$[*].values.* ? (@ == null)', true)`, names).Scan(&found.Unplaced)
	})
	if err != nil {
		return found, err
	}
	// TRUNCATE and a rewrite do not respect snapshots.
	after, err := o.PresentLayout(ctx)
	if err != nil {
		return found, err
	}
	for table := range now.tied.figures {
		if name := []string{table.Name}; !slices.Equal(now.Layout.Versions(name), after.Versions(name)) {
			return found, ErrStartOver
		}
	}
	now.reconcile(tolerance)
	found.Reconciliation = now.tied.reconciliation
	return found, nil
}
