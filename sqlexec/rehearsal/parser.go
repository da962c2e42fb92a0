package rehearsal

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
)

//go:embed parsed_uses.sql
var parsedUsesSQL string

// Parsing and creating cost the server memory, locks and catalog rows. These bound them over all attempts.
const (
	// No code runs that could lift this, so Postgres's own timeout is enough.
	parseTimeout = "1s"
	// maxCatalogRows counts rows of pg_attribute, and 40 for each table, index or view.
	maxCatalogRows = 20_000
	// maxViewExpansion is the most views that one statement may unfold into, since each level can double them.
	maxViewExpansion = 1000
)

const catalogRowsSQL = `SELECT pg_catalog.pg_stat_get_xact_tuples_inserted('pg_catalog.pg_attribute'::pg_catalog.regclass),
	pg_catalog.pg_stat_get_xact_tuples_inserted('pg_catalog.pg_class'::pg_catalog.regclass)`

// errLeftForAPerson ends a rehearsal that parsing can take no further. Its report says why.
var errLeftForAPerson = errors.New("the rest needs a person's rehearsal")

// parser takes a rehearsal's statements as far as Postgres can without planning or running anything.
type parser struct {
	*rehearser
	// standInRows are the catalog rows that the stand-ins took.
	standInRows int
	// hasSkipped means that the attempt has passed over a statement that may have made objects.
	hasSkipped bool
	// expansions count the views that each of the pattern's own unfolds into.
	expansions map[string]int
	// inspected are the statements whose use of tables has been reported.
	inspected map[script.Place]bool
}

func newParser(r *rehearser) (*parser, error) {
	p := &parser{rehearser: r, inspected: map[script.Place]bool{}}
	var err error
	p.standInRows, err = p.catalogRows()
	return p, err
}

func (p *parser) catalogRows() (rows int, err error) {
	p.SendOwn(catalogRowsSQL, func(values [][]byte) error {
		columns, _ := strconv.Atoi(string(values[0])) // Postgres wrote them.
		relations, _ := strconv.Atoi(string(values[1]))
		rows = columns + 40*relations
		return nil
	})
	err = p.Sync()
	return rows, err
}

func (p *parser) attempt(out *session.Output) error {
	p.hasSkipped, p.expansions = false, map[string]int{}
	p.SendOwn("SET LOCAL statement_timeout = '"+parseTimeout+"'", nil)
	if err := p.Sync(); err != nil {
		return err
	}
	for _, statement := range p.Statements {
		if err := p.take(statement, out); err != nil {
			return err
		}
	}
	return out.Finish()
}

func (p *parser) take(statement script.Statement, out *session.Output) error {
	outline := statement.Outline()
	if outline.Opaque {
		p.hasSkipped = true
	}
	if outline.Query == "" && outline.Create == "" {
		return nil
	}
	if err := p.checkExpansion(statement, outline); err != nil {
		return err
	}

	if outline.Create == "" {
		if statement.Script != script.Extract {
			out = nil
		}
		if err := p.describeSet(statement, out); err != nil {
			return err
		}
	} else if err := p.create(statement, outline.Create); err != nil {
		return err
	}
	if outline.Query == "" || p.inspected[statement.Place] {
		return nil
	}
	p.inspected[statement.Place] = true
	return p.inspect(statement, outline.Query)
}

func (p *parser) describeSet(statement script.Statement, out *session.Output) error {
	if out != nil {
		_, err := p.PrepareReply(statement, out)
		return err
	}
	_, err := p.Describe(statement)
	return err
}

func (p *parser) create(statement script.Statement, sql string) error {
	statement.SQL = sql
	if err := p.Play([]script.Statement{statement}, nil, nil); err != nil {
		return err
	}
	rows, err := p.catalogRows()
	if err == nil && rows-p.standInRows > maxCatalogRows {
		return p.leave(statement.Place, "it creates too much to be tried unread")
	}
	return err
}

func (p *parser) checkExpansion(statement script.Statement, outline script.Outline) error {
	expansion := 1
	for _, name := range outline.Names {
		expansion += p.expansions[name]
	}
	if expansion > maxViewExpansion {
		return p.leave(statement.Place, "its views unfold too far to be parsed unread")
	}
	if outline.View == "" {
		return nil
	}
	if _, replaced := p.expansions[outline.View]; replaced {
		// The views over it have grown too.
		for name := range p.expansions {
			p.expansions[name] = min(p.expansions[name]*expansion, maxViewExpansion)
		}
	}
	p.expansions[outline.View] = expansion
	return nil
}

func (p *parser) leave(at script.Place, why string) error {
	p.report.Notef("Parsing stopped at %s, statement %d: %s.", at.Script, at.Number, why)
	return errLeftForAPerson
}

// excuses notes a failure that may be only the parser's, after which it can go no further.
func (p *parser) excuses(failure *findings.PatternError) bool {
	at := script.Place{Script: failure.Script, Number: failure.Statement}
	switch {
	case failure.SQLState == fault.QueryCanceled:
		_ = p.leave(at, "it took over "+parseTimeout)
	case p.hasSkipped && strings.HasPrefix(failure.SQLState, "42") && failure.SQLState != fault.SyntaxError:
		_ = p.leave(at, failure.Message+", which may be for want of an earlier statement that was not run")
	default:
		return false
	}
	return true
}

// use is a row of parsed_uses.sql.
type use struct {
	Table   string   `json:"table"`
	Writes  bool     `json:"writes"`
	Columns []string `json:"columns"`
}

// inspect stores a query as a function's body, where it can be seen which columns it needs.
func (p *parser) inspect(statement script.Statement, query string) error {
	if err := p.Exec("SAVEPOINT inspect"); err != nil {
		return err
	}
	wrapped := statement
	wrapped.SQL = "CREATE FUNCTION pg_temp.datacall_parsed() RETURNS pg_catalog.void LANGUAGE sql BEGIN ATOMIC " + query + "\n; END"
	var uses []use
	err := p.Play([]script.Statement{wrapped}, nil, nil)
	if err == nil {
		uses, err = session.QueryJSON[use](p.Conn, parsedUsesSQL)
	}
	if p.Broken {
		return err
	}
	if err != nil {
		p.report.Notef("Which columns %s, statement %d needs could not be told by parsing.", statement.Script, statement.Number)
	}
	p.judgeUses(statement, uses)
	return p.Exec("ROLLBACK TO inspect; RELEASE inspect")
}

func (p *parser) judgeUses(statement script.Statement, uses []use) {
	refused := map[string]bool{}
	for _, each := range uses {
		table := p.Catalog[each.Table]
		if !table.Exposed() {
			continue
		}
		p.report.Tables = append(p.report.Tables, table.Name)
		for _, name := range each.Columns {
			p.report.Columns = append(p.report.Columns, table.Name+"."+name)
		}
		needsWithheld := false
		for _, name := range table.ColumnNames(false) {
			if slices.Contains(each.Columns, name) {
				needsWithheld = true
				p.report.WithheldColumns = append(p.report.WithheldColumns, table.Name+"."+name)
			}
		}
		if (needsWithheld || each.Writes) && !refused[table.Name] {
			refused[table.Name] = true
			failure := &findings.PatternError{SQLState: fault.InsufficientPrivilege, Hint: table.ExposureHint()}
			failure.Message = fmt.Sprintf("permission denied for table %s", table.Name)
			p.report.Problems = append(p.report.Problems, failure.At(statement.Place))
		}
	}
}
