// Package rehearsal tries a pattern on empty tables, or only has Postgres parse it, and reports what it needs and returns.
package rehearsal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
)

// maxSetbacks bounds how often a rehearsal starts again to look past a failure.
const maxSetbacks = 50

// rehearser runs a pattern until it fails, then removes the obstacle or the
// statement and starts again, so that one report names all that it can.
type rehearser struct {
	*standin.Stage
	report  *findings.Rehearsal
	pattern *messages.Pattern
	limits  session.Limits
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

// Try fills report with what the pattern does on empty stand-ins of the tables that patternRole may read.
func Try(t *session.Transaction, trial Trial, report *findings.Rehearsal) error {
	r := &rehearser{report: report, pattern: trial.Pattern, limits: trial.Limits, sampled: trial.Sampled}
	return r.rehearse(t, trial.PatternRole, trial.Statements)
}

// Trial is a pattern to rehearse.
type Trial struct {
	Pattern     *messages.Pattern
	Statements  []script.Statement
	PatternRole string
	Limits      session.Limits
	// Sampled means that some parameters have made-up values.
	Sampled bool
}

func (r *rehearser) rehearse(t *session.Transaction, patternRole string, statements []script.Statement) (err error) {
	rules, err := session.QueryJSON[[]packs.Rule](t.Conn, registry.KindRules.ReadSQL())
	if err != nil {
		return err
	}
	readText(r.report, slices.Concat(rules...))
	if err := t.CheckVersions(r.pattern.Requires); err != nil {
		return err
	}
	r.Stage, err = standin.NewStage(t, patternRole)
	if err != nil {
		return err
	}
	r.witnesses = map[string]string{}
	r.allowed = map[string][]string{}
	r.excused = map[script.Place]bool{}
	if err := r.createStandIns(); err != nil {
		return err
	}
	if r.report.ParsedOnly {
		r.parser, err = newParser(r)
		if err != nil {
			return err
		}
	}
	r.readSources(statements)
	if err := r.Open(statements); err != nil {
		return err
	}
	defer func() { r.report.Tables = r.Catalog.WithSources(r.report.Tables) }()
	for range maxSetbacks {
		err := r.attempt()
		failure := session.RaisedByPostgres(err)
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
	r.report.Notef("The rehearsal stopped after %d failures.", maxSetbacks)
	return nil
}

func (r *rehearser) createStandIns() error {
	var sql strings.Builder
	for _, exposed := range r.Catalog.Exposed() {
		var parts []string
		for _, c := range exposed.Columns {
			parts = append(parts, sqltext.Name(c.Name)+" "+c.Type)
		}
		// GROUP BY on a key lets a query name the table's other columns.
		if readable := exposed.ColumnNames(true); len(exposed.Key) > 0 && slices.Contains(readable, exposed.Key[0]) {
			parts = append(parts, "PRIMARY KEY ("+sqltext.Names(exposed.Key)+")")
		}
		fmt.Fprintf(&sql, "CREATE TABLE %s (%s); %s", standin.Name(exposed.Name), strings.Join(parts, ", "), r.rightsSQL(exposed.Name, nil))
		witness := fmt.Sprintf("datacall_witness_%d", len(r.witnesses))
		fmt.Fprintf(&sql, "CREATE INDEX %s ON %s ((1));", witness, standin.Name(exposed.Name))
		r.StandIns[exposed.Name], r.witnesses[witness] = true, exposed.Name
	}
	return r.Exec(sql.String())
}

func (r *rehearser) rightsSQL(table string, withheld []string) string {
	return standin.GrantSQL(table, slices.Concat([]string{"tableoid", "ctid"}, r.Catalog[table].ColumnNames(true), withheld))
}

// readSources finds tables in the text, which reaches code that empty tables never run.
func (r *rehearser) readSources(statements []script.Statement) {
	for _, statement := range statements {
		for _, source := range statement.Sources() {
			switch {
			case r.NamesExposed(source):
				r.report.Tables = append(r.report.Tables, source.Object)
			case source.Schema == r.Role.Schemas.Base:
				r.miss(source.Object, statement.Place, findings.Errorf("table %.64q does not exist", source.Object).At(statement.Place))
			}
		}
	}
}

// miss records a table that the pattern cannot read, and reports whether that is news.
func (r *rehearser) miss(table string, place script.Place, failure *findings.PatternError) bool {
	r.excused[place] = true
	if slices.Contains(r.absent, table) || len(r.absent) == maxSetbacks {
		return false
	}
	if hidden, exists := r.Catalog[table]; exists {
		failure.Message, failure.Hint = fmt.Sprintf("table %q is not exposed", table), hidden.ExposureHint()
	}
	r.absent, r.StandIns[table] = append(r.absent, table), true
	r.report.MissingTables = append(r.report.MissingTables, table)
	r.report.Problems = append(r.report.Problems, failure)
	return true
}

// queueStart rewinds, and removes the obstacles that are known.
func (r *rehearser) queueStart() {
	var sql strings.Builder
	for _, table := range r.absent {
		fmt.Fprintf(&sql, "CREATE TABLE %s ();", standin.Name(table))
	}
	for table, withheld := range r.allowed {
		sql.WriteString(r.rightsSQL(table, withheld))
	}
	r.QueueRewind(sql.String())
}

func (r *rehearser) attempt() error {
	r.queueStart()
	out := &session.Output{Limits: r.limits, Sink: &setRecorder{report: r.report, specs: r.pattern.Results}}
	if !r.skipped {
		out.Specs = r.pattern.Results
	}
	if r.parser != nil {
		return r.parser.attempt(out)
	}
	var used session.Reads
	if err := r.Play(r.Statements, out, func() { used.QueueLocked(r.Transaction) }); err != nil {
		return err
	}
	for _, locked := range used {
		if table, found := r.witnesses[locked.Names[1]]; found {
			r.report.Tables = append(r.report.Tables, table)
		}
	}
	return out.Finish()
}

// setRecorder adds the sets that no earlier attempt reached, and drops the rows.
type setRecorder struct {
	report *findings.Rehearsal
	specs  []messages.ResultSpec
	next   int
}

func (s *setRecorder) BeginSet(columns []messages.Column) error {
	if s.next == len(s.report.Sets) {
		set := findings.RehearsedSet{Columns: columns}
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
func (r *rehearser) overcome(failure *findings.PatternError) (bool, error) {
	at := r.Position(failure)
	if at < 0 {
		return false, failure
	}
	statement := &r.Statements[at]
	if r.parser != nil && r.parser.excuses(failure) {
		return false, nil
	}
	if table := missingTable(failure, *statement); table != "" && !r.Catalog[table].Exposed() && r.miss(table, statement.Place, failure) {
		return true, nil
	}
	if refused, found := r.Catalog.Refused(failure); found && refused.Exposed() && r.parser == nil {
		failure.Hint = refused.ExposureHint()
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
	case statement.Fills == "" && failure.DependsOnRows():
		statement.SQL = ""
	default:
		r.report.Notef("The rehearsal could not finish: what follows %s, statement %d may depend on it.", failure.Script, failure.Statement)
		return false, nil
	}
	return true, nil
}

// judge tells a problem from a failure that only the rehearsal has.
func (r *rehearser) judge(failure *findings.PatternError, statement script.Statement) {
	// An error with a position came from reading the statement, before any row.
	onRows := failure.DependsOnRows() && failure.Raised.Position == 0
	outOfReach := failure.SQLState == fault.InsufficientPrivilege && strings.HasSuffix(failure.Message, " "+r.Role.Schemas.Base) &&
		(failure.Raised.Where != "" || statement.Kind == script.Query)
	switch {
	case r.excused[statement.Place]:
		r.report.Notef("The rehearsal could not finish %s, statement %d without its missing tables.", failure.Script, failure.Statement)
	case outOfReach:
		r.report.Notef("The rehearsal could not finish %s, statement %d, which reaches into %s in a way that only the real run can.",
			failure.Script, failure.Statement, r.Role.Schemas.Base)
	case onRows && r.sampled:
		r.report.Notef(
			"The rehearsal could not finish %s, statement %d on sample values: %s",
			failure.Script,
			failure.Statement,
			failure.Message,
		)
	default:
		if onRows && failure.Hint == "" {
			failure.Hint = "This happened on empty tables, and may not on real ones."
		}
		r.report.Problems = append(r.report.Problems, failure)
	}
}

// missingTable reads the name from where the error points, since its message may be in any language.
func missingTable(failure *findings.PatternError, statement script.Statement) string {
	if failure.SQLState != fault.UndefinedTable || failure.Raised.Routine != "parserOpenTable" {
		return ""
	}
	sql, position := statement.SQL, failure.Raised.Position
	if position == 0 {
		sql, position = failure.Raised.InternalQuery, failure.Raised.InternalPosition
	}
	return script.NameAt(sql[len(session.BeforePosition(sql, position)):]).Object
}

// allowWithheld finds the columns for want of which the statement at an index is
// refused a table, by taking each away in turn. It reports whether there are any.
func (r *rehearser) allowWithheld(table standin.Relation, at int) (bool, error) {
	known := r.allowed[table.Name]
	refusedWith := func(columns []string) (bool, error) {
		r.queueStart()
		r.SendOwn(r.rightsSQL(table.Name, columns), nil)
		err := r.Play(r.Statements[:at+1], nil, nil)
		if failure := session.RaisedByPostgres(err); failure != nil {
			refused, _ := r.Catalog.Refused(failure)
			return refused.Name == table.Name, nil
		}
		return false, err
	}
	withheld := table.ColumnNames(false)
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

// readText finds the rules by name, since Postgres inlines them without a trace.
func readText(r *findings.Rehearsal, rules []packs.Rule) {
	called, defined := map[string]bool{}, map[string]bool{}
	teardown := false
	for _, statement := range r.Statements {
		teardown = statement.Script == script.Teardown
		if teardown {
			break
		}
		calls, definition := statement.Functions()
		for _, name := range calls {
			called[name] = true
		}
		if definition != "" {
			defined[definition] = true
		}
	}
	for _, rule := range rules {
		switch {
		case defined[rule.Function]:
			r.Notef("The pattern defines its own %s, which is not the rule %s.", rule.Function, rule.ID)
		case called[rule.Function]:
			r.Rules = append(r.Rules, rule.ID)
			r.RuleDefinitions = append(r.RuleDefinitions, rule)
		}
	}
	if len(defined) > 0 && !r.ParsedOnly {
		r.Notef("Code that runs only when there are rows, such as a function called for each, was read but not tried.")
	}
	if teardown {
		r.Notef("The teardown script is never run: the rollback does its work.")
	}
}
