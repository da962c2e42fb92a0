// Package sqltext writes names and values into the SQL that the sandbox makes for itself.
package sqltext

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// CatalogOnly is the search path of our own queries, in which nothing that a
// pattern creates can be found first.
const CatalogOnly = "pg_catalog, pg_temp"

func Name(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

func Names(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Name(name)
	}
	return strings.Join(quoted, ", ")
}

// Text does not depend on standard_conforming_strings.
func Text(text string) string {
	return "E'" + textEscaper.Replace(text) + "'"
}

var textEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

func Union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}
