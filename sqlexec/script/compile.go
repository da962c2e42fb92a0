package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/datacall/datacall/messages"
)

const (
	// maxStatements bounds the statements of one pattern.
	maxStatements = 10_000
	// maxCompiledBytes bounds a pattern's SQL with its values filled in, where a
	// long value written many times would otherwise multiply.
	maxCompiledBytes = 16 << 20
)

// Place locates a statement. Number and Line count from 1 within the script.
type Place struct {
	Script string `json:"script"`
	Number int    `json:"number"`
	Line   int    `json:"line"`
}

// Statement is one statement of a pattern.
type Statement struct {
	Place
	Kind Kind `json:"kind"`
	// Text is the statement as written, with the @org placeholders replaced.
	Text string `json:"text"`
	// SQL is what to send. It has the same lines as Text.
	SQL string `json:"-"`
	// Fills is the table or view that the statement creates or inserts into, as SQL.
	Fills string `json:"-"`
}

// Statements lists all of a pattern's statements for a reader, allowed or not,
// up to 10,000. They have no SQL.
func Statements(p *messages.Pattern, site Site) []Statement {
	var statements []Statement
	sources := slices.Concat(
		[]source{
			{name: Setup, sql: p.Setup},
			{name: Extract, sql: p.Extract},
		},
		explainSources(p),
		[]source{{name: Teardown, sql: p.Teardown}},
	)
	for _, source := range sources {
		for statement := range source.statements(site) {
			if len(statements) == maxStatements {
				return statements
			}
			statements = append(statements, statement.Statement)
		}
	}
	return statements
}

// Compile returns the statements of setup and extract, ready to send one at a
// time. Teardown is left out: the rollback does all that it could.
func Compile(p *messages.Pattern, args messages.Arguments, site Site) ([]Statement, error) {
	return compileExtract(p, args, site, nil)
}

// compileExtract puts other sources between setup and extract.
func compileExtract(p *messages.Pattern, args messages.Arguments, site Site, between []source) ([]Statement, error) {
	sources := slices.Concat([]source{{name: Setup, sql: p.Setup}}, between, []source{{name: Extract, sql: p.Extract}})
	statements, err := compileSources(p, args, site, sources)
	if err == nil && (len(statements) == 0 || statements[len(statements)-1].Script != Extract) {
		return nil, errNoExtract
	}
	return statements, err
}

func compileSources(p *messages.Pattern, args messages.Arguments, site Site, sources []source) ([]Statement, error) {
	if err := validate(p); err != nil {
		return nil, err
	}
	values, err := bind(Params(p), args)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	room := maxCompiledBytes
	logged, names := loggedTables(sources, site), longNames{}
	for _, source := range sources {
		for statement := range source.statements(site) {
			if len(statements) == maxStatements {
				return nil, statement.refuse(0, fmt.Sprintf("the pattern has more than %d statements", maxStatements), "")
			}
			if err := statement.compile(values, logged, room); err != nil {
				return nil, err
			}
			if err := names.add(statement); err != nil {
				return nil, err
			}
			room -= len(statement.SQL)
			statements = append(statements, statement.Statement)
		}
	}
	return statements, nil
}

var errNoExtract = errors.New("the pattern has no extract statement")

// validate checks what holds for a pattern whatever its arguments.
func validate(p *messages.Pattern) error {
	if strings.TrimSpace(p.Extract) == "" {
		return errNoExtract
	}
	if !isText(p.Setup) || !isText(p.Extract) || !isText(p.Teardown) {
		return errors.New("the SQL holds a NUL or bytes that are not UTF-8")
	}
	if p.Requires.HDS != "" {
		if _, err := semver.NewConstraint(p.Requires.HDS); err != nil {
			return fmt.Errorf(`requires.hds is %.64q, which is not a version range such as "^1.0"`, p.Requires.HDS)
		}
	}
	for name, required := range p.Requires.Packs {
		if err := messages.CheckID("a name under requires.packs", name); err != nil {
			return err
		}
		if _, err := semver.NewConstraint(required); err != nil {
			return fmt.Errorf(`requires.packs.%s is %.64q, which is not a version range such as "^1.0"`, name, required)
		}
	}
	return nil
}

type source struct {
	name, sql string
	// numberedAfter is one less than its first statement's number.
	numberedAfter int
}

// draft is a statement with the tokens that it was cut from.
type draft struct {
	Statement
	words   phrase
	allowed bool
}

func (s source) statements(site Site) func(yield func(*draft) bool) {
	return func(yield func(*draft) bool) {
		sql := site.localize(s.sql)
		place, counted := Place{Script: s.name, Number: s.numberedAfter, Line: 1}, 0
		for words := range split(sql) {
			start := words[0].start
			place.Number++
			place.Line += strings.Count(sql[counted:start], "\n")
			counted = start
			next := draft{Statement: Statement{Place: place, Text: sql[start:words[len(words)-1].end()]}, words: words}
			next.Kind, next.allowed = words.kind()
			if !yield(&next) {
				return
			}
		}
	}
}

// refuse blames the line of the statement's i-th token.
func (d *draft) refuse(i int, reason, hint string) error {
	place := d.Place
	place.Line += strings.Count(d.Text[:d.words[i].start-d.words[0].start], "\n")
	return &StatementError{Place: place, Reason: reason, Hint: hint}
}

// typedLiteralPrefixes are the types that may be written before a parameter, as in date :'from'.
var typedLiteralPrefixes = []string{
	"date", "time", "timestamp", "timestamptz", "interval", "numeric", "decimal",
	"int", "integer", "bigint", "smallint", "bool", "boolean", "text", "varchar",
}

// noBreakSpace comes with SQL that was copied from a document or a web page.
const noBreakSpace = "\u00a0"

func (d *draft) compile(values literals, logged map[string]bool, room int) error {
	use := d.words.scratchUse(d.Kind)
	if name, _ := use.table.nameAt(0); use.table != nil && logged[name.Object] {
		use = scratchUse{table: use.table}
	}
	var sql strings.Builder
	origin, copied := d.words[0].start, 0
	for i, t := range d.words {
		sql.WriteString(d.Text[copied : t.start-origin])
		copied = t.end() - origin
		switch next := d.words.at(i + 1); {
		case t.is(`\`):
			return d.refuse(i, "psql's backslash commands are not SQL", "Remove the line.")
		case t.kind == reference:
			value, declared := values[t.param()]
			if !declared {
				return d.refuse(i, fmt.Sprintf("parameter %.64q is not declared", t.param()),
					"Add it to params. If this is no parameter, put a space after the colon.")
			}
			sql.WriteString(" " + value + " ")
			if prefix := d.words.at(i - 1); value == null && prefix.is(typedLiteralPrefixes...) {
				sql.WriteString("::" + prefix.text + " ")
			}
		case next.kind == reference && values[next.param()] == null && t.is(typedLiteralPrefixes...):
			// "date NULL" is not SQL, so the type moves behind the value.
		default:
			sql.WriteString(t.text)
		}
		if t.end() == use.after {
			sql.WriteString(use.addition)
		}
		if sql.Len() > room {
			return d.refuse(i, fmt.Sprintf("with its values filled in, the pattern is larger than %d MiB", maxCompiledBytes>>20), "")
		}
	}
	if !d.allowed && strings.Contains(string(d.Kind), noBreakSpace) {
		const hint = "Postgres takes it for a letter. Type a plain space."
		return d.refuse(0, "the statement has a no-break space among its first words", hint)
	}
	if !d.allowed {
		return d.refuse(0, fmt.Sprintf("%s is not allowed in a pattern", d.Kind), allowedHint)
	}
	d.SQL, d.Fills = sql.String(), use.table.String()
	return nil
}
