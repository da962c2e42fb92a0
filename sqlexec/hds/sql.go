package hds

import (
	"embed"
	"strings"
	"sync"
	"text/template"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// sqlTemplates are the files in sql/. A user's name enters them only through ident or
// literal, and never inside a dollar-quoted body, whose quote it could close:
// bodies read the settings that settings.sql makes.
var sqlTemplates = sync.OnceValue(func() *template.Template {
	quoting := template.FuncMap{"ident": quoteIdentifier, "literal": QuoteLiteral}
	return template.Must(template.New("").Funcs(quoting).ParseFS(sqlFiles, "sql/*.sql"))
})

// names are what the templates refer to.
type names struct {
	Schemas
	Worker, Pattern, Rehearsal role
	// own are the carrier's edits, by table. It is nil for init, which knows only those that ship.
	own map[string]edits.Table
}

// role is a login role. Verifier is empty where its password is to stay as it is.
type role struct{ Name, Verifier string }

func (names) Ledger() string  { return LedgerSchema }
func (names) Version() string { return Version }

// ViewMark opens the comment by which a validation view is told from one of the carrier's.
func (names) ViewMark() string { return "Validation view kept by datacall init, definition " }

func (n names) render(file string) (string, error) {
	var sql strings.Builder
	err := sqlTemplates().ExecuteTemplate(&sql, file, n)
	return sql.String(), err
}

func quoteIdentifier(name string) string { return pgx.Identifier{name}.Sanitize() }

// QuoteLiteral is right whatever standard_conforming_strings says.
func QuoteLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}
