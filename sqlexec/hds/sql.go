package hds

import (
	"embed"
	"encoding/json"
	"strings"
	"sync"
	"text/template"

	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// sqlTemplates are the files in sql/. A user's name enters them only through ident,
// literal or json, and never inside a dollar-quoted body, whose quote it could close:
// bodies read the settings that settings.sql makes.
var sqlTemplates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"ident": sqltext.Name, "literal": QuoteLiteral, "json": quoteJSON, "documents": registry.Kind.ReadSQL}
	return template.Must(template.New("").Funcs(functions).ParseFS(sqlFiles, "sql/*.sql"))
})

// names are what the templates refer to.
type names struct {
	Schemas
	Worker, Pattern, Rehearsal role
	// ByInit means that the packs are installed by init, and not by packs add.
	ByInit bool
	// Pack is the one of packs that is being installed. It is nil where the worker runs a file.
	Pack  *packs.Pack
	packs []*packs.Pack
}

// role is a login role. Verifier is empty where its password is to stay as it is.
type role struct{ Name, Verifier, password string }

func (names) Ledger() string  { return LedgerSchema }
func (names) Version() string { return Version }

// ViewMark opens the comment by which a validation view is told from one of the carrier's.
func (names) ViewMark() string { return "Validation view kept by datacall init, definition " }

func (n names) render(file string) (string, error) {
	var sql strings.Builder
	err := sqlTemplates().ExecuteTemplate(&sql, file, n)
	return sql.String(), err
}

// quoteJSON lays a value out for a DBA to read. A list with nothing in it is still a list.
func quoteJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(value)
	if text.String() == "null\n" {
		return "'[]'", err
	}
	return QuoteLiteral(text.String()), err
}

// QuoteLiteral is right whatever standard_conforming_strings says.
func QuoteLiteral(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}
