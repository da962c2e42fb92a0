package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// maxSetbacks bounds how often a rehearsal starts again to look past a failure.
const maxSetbacks = 50

// rehearser runs a pattern until it fails, then removes the obstacle or the
// statement and starts again, so that one report names all that it can.
type rehearser struct {
	*stage
	report  *Rehearsal
	pattern *messages.Pattern
	limits  Limits
	sampled bool

	// witnesses name the stand-in that each of our indexes is on. Planning a read
	// locks the index; the table's own lock tells nothing, as Postgres 18's GRANT takes it.
	witnesses map[string]string
	// absent are the missing tables that stand-ins without columns take the place of.
	absent []string
	// allowed are the withheld columns that the pattern has turned out to need, by table.
	allowed map[string][]string
	// excused are the statements that need a missing table, whose other errors follow from that.
	excused map[script.Place]bool
	// skipped means that a failing statement has been taken out.
	skipped bool
	// parser is nil unless nothing may be run.
	parser *parser
}

func (r *rehearser) rehearse(t *transaction, patternRole string, statements []script.Statement) (err error) {
	if err := t.checkVersion(r.pattern.Requires.HDS); err != nil {
		return err
	}
	if r.stage, err = newStage(t, patternRole); err != nil {
		return err
	}
	r.witnesses, r.allowed, r.excused = map[string]string{}, map[string][]string{}, map[script.Place]bool{}
	if err := r.createStandIns(); err != nil {
		return err
	}
	if r.report.ParsedOnly {
		if r.parser, err = newParser(r); err != nil {
			return err
		}
	}
	r.readSources(statements)
	if err := r.open(statements); err != nil {
		return err
	}
	defer func() { r.report.Tables = r.catalog.withSources(r.report.Tables) }()
	for range maxSetbacks {
		err := r.attempt()
		failure := raisedByPostgres(err)
		if failure == nil {
			r.report.Finished = err == nil && !r.skipped
			if errors.Is(err, errLeftForAPerson) {
				return nil
			}
			return err
		}
		if goOn, err := r.overcome(failure); !goOn || err != nil {
			return err
		}
	}
	r.report.notef("The rehearsal stopped after %d failures.", maxSetbacks)
	return nil
}

func (r *rehearser) createStandIns() error {
	var sql strings.Builder
	for _, exposed := range r.catalog.exposed() {
		var parts []string
		for _, c := range exposed.Columns {
			parts = append(parts, quoteName(c.Name)+" "+c.Type)
		}
		// GROUP BY on a key lets a query name the table's other columns.
		if readable := exposed.columnNames(true); len(exposed.Key) > 0 && slices.Contains(readable, exposed.Key[0]) {
			parts = append(parts, "PRIMARY KEY ("+quoteNames(exposed.Key)+")")
		}
		fmt.Fprintf(&sql, "CREATE TABLE %s (%s); %s", standInName(exposed.Name), strings.Join(parts, ", "), r.rightsSQL(exposed.Name, nil))
		witness := fmt.Sprintf("datacall_witness_%d", len(r.witnesses))
		fmt.Fprintf(&sql, "CREATE INDEX %s ON %s ((1));", witness, standInName(exposed.Name))
		r.standIns[exposed.Name], r.witnesses[witness] = true, exposed.Name
	}
	return r.exec(sql.String())
}

func (r *rehearser) rightsSQL(table string, withheld []string) string {
	return grantSQL(table, slices.Concat([]string{"tableoid", "ctid"}, r.catalog[table].columnNames(true), withheld))
}

// readSources finds tables in the text, which reaches code that empty tables never run.
func (r *rehearser) readSources(statements []script.Statement) {
	for _, statement := range statements {
		for _, source := range statement.Sources() {
			switch {
			case r.namesExposed(source):
				r.report.Tables = append(r.report.Tables, source.Object)
			case source.Schema == r.role.schemas.Base:
				r.miss(source.Object, statement.Place, patternErrorf("table %.64q does not exist", source.Object).at(statement.Place))
			}
		}
	}
}

// miss records a table that the pattern cannot read, and reports whether that is news.
func (r *rehearser) miss(table string, place script.Place, failure *PatternError) bool {
	r.excused[place] = true
	if slices.Contains(r.absent, table) || len(r.absent) == maxSetbacks {
		return false
	}
	if hidden, exists := r.catalog[table]; exists {
		failure.Message, failure.Hint = fmt.Sprintf("table %q is not exposed", table), hidden.exposureHint()
	}
	r.absent, r.standIns[table] = append(r.absent, table), true
	r.report.MissingTables = append(r.report.MissingTables, table)
	r.report.Problems = append(r.report.Problems, failure)
	return true
}

// queueStart rewinds, and removes the obstacles that are known.
func (r *rehearser) queueStart() {
	var sql strings.Builder
	for _, table := range r.absent {
		fmt.Fprintf(&sql, "CREATE TABLE %s ();", standInName(table))
	}
	for table, withheld := range r.allowed {
		sql.WriteString(r.rightsSQL(table, withheld))
	}
	r.queueRewind(sql.String())
}

func (r *rehearser) attempt() error {
	r.queueStart()
	out := &output{limits: r.limits, sink: &setRecorder{report: r.report, specs: r.pattern.Results}}
	if !r.skipped {
		out.specs = r.pattern.Results
	}
	if r.parser != nil {
		return r.parser.attempt(out)
	}
	var used reads
	if err := r.play(r.statements, out, func() { used.queueLocked(r.transaction) }); err != nil {
		return err
	}
	for _, locked := range used {
		if table, found := r.witnesses[locked.Names[1]]; found {
			r.report.Tables = append(r.report.Tables, table)
		}
	}
	return out.finish()
}

// setRecorder adds the sets that no earlier attempt reached, and drops the rows.
type setRecorder struct {
	report *Rehearsal
	specs  []messages.ResultSpec
	next   int
}

func (s *setRecorder) BeginSet(columns []messages.Column) error {
	if s.next == len(s.report.Sets) {
		set := RehearsedSet{Columns: columns}
		if s.next < len(s.specs) {
			set.Name = s.specs[s.next].Name
		}
		s.report.Sets = append(s.report.Sets, set)
	}
	s.next++
	return nil
}

func (*setRecorder) Row([][]byte) error { return nil }
func (*setRecorder) Restart() error     { return nil }

// overcome reports a failure, and whether another attempt can get further.
func (r *rehearser) overcome(failure *PatternError) (bool, error) {
	at := r.position(failure)
	if at < 0 {
		return false, failure
	}
	statement := &r.statements[at]
	if r.parser != nil && r.parser.excuses(failure) {
		return false, nil
	}
	if table := missingTable(failure, *statement); table != "" && !r.catalog[table].exposed() && r.miss(table, statement.Place, failure) {
		return true, nil
	}
	if refused, found := r.catalog.refused(failure); found && refused.exposed() && r.parser == nil {
		failure.Hint = refused.exposureHint()
		if helped, err := r.allowWithheld(refused, at); helped || err != nil {
			r.report.Problems = append(r.report.Problems, failure)
			return true, err
		}
	}
	r.judge(failure, *statement)
	r.skipped = true
	switch {
	case statement.Fills == "" && statement.Kind == script.Query:
		// A query without columns keeps the later result sets in their places.
		statement.SQL = "SELECT"
	case statement.Fills == "" && failure.dependsOnRows():
		statement.SQL = ""
	default:
		r.report.notef("The rehearsal could not finish: what follows %s, statement %d may depend on it.", failure.Script, failure.Statement)
		return false, nil
	}
	return true, nil
}

// judge tells a problem from a failure that only the rehearsal has.
func (r *rehearser) judge(failure *PatternError, statement script.Statement) {
	// An error with a position came from reading the statement, before any row.
	onRows := failure.dependsOnRows() && failure.raised.Position == 0
	outOfReach := failure.SQLState == insufficientPrivilege && strings.HasSuffix(failure.Message, " "+r.role.schemas.Base) &&
		(failure.raised.Where != "" || statement.Kind == script.Query)
	switch {
	case r.excused[statement.Place]:
		r.report.notef("The rehearsal could not finish %s, statement %d without its missing tables.", failure.Script, failure.Statement)
	case outOfReach:
		r.report.notef("The rehearsal could not finish %s, statement %d, which reaches into %s in a way that only the real run can.",
			failure.Script, failure.Statement, r.role.schemas.Base)
	case onRows && r.sampled:
		r.report.notef("The rehearsal could not finish %s, statement %d on sample values: %s", failure.Script, failure.Statement, failure.Message)
	default:
		if onRows && failure.Hint == "" {
			failure.Hint = "This happened on empty tables, and may not on real ones."
		}
		r.report.Problems = append(r.report.Problems, failure)
	}
}

// missingTable reads the name from where the error points, since its message may be in any language.
func missingTable(failure *PatternError, statement script.Statement) string {
	if failure.SQLState != undefinedTable || failure.raised.Routine != "parserOpenTable" {
		return ""
	}
	sql, position := statement.SQL, failure.raised.Position
	if position == 0 {
		sql, position = failure.raised.InternalQuery, failure.raised.InternalPosition
	}
	return script.NameAt(sql[len(beforePosition(sql, position)):]).Object
}

// allowWithheld finds the columns for want of which the statement at an index is
// refused a table, by taking each away in turn. It reports whether there are any.
func (r *rehearser) allowWithheld(table relation, at int) (bool, error) {
	known := r.allowed[table.Name]
	refusedWith := func(columns []string) (bool, error) {
		r.queueStart()
		r.sendOwn(r.rightsSQL(table.Name, columns), nil)
		err := r.play(r.statements[:at+1], nil, nil)
		if failure := raisedByPostgres(err); failure != nil {
			refused, _ := r.catalog.refused(failure)
			return refused.Name == table.Name, nil
		}
		return false, err
	}
	withheld := table.columnNames(false)
	if refused, err := refusedWith(withheld); refused || err != nil {
		return false, err
	}
	for i, name := range withheld {
		if slices.Contains(known, name) {
			continue
		}
		needed, err := refusedWith(slices.Concat(withheld[:i], withheld[i+1:]))
		if err != nil {
			return false, err
		}
		if needed {
			r.allowed[table.Name] = append(r.allowed[table.Name], name)
			r.report.WithheldColumns = append(r.report.WithheldColumns, table.Name+"."+name)
		}
	}
	return len(r.allowed[table.Name]) > len(known), nil
}
