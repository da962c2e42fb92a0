// Package sqltext writes names and values into the SQL that the sandbox makes for itself.
package sqltext

import (
	"slices"
	"strings"
)

// CatalogOnly is the search path of our own queries, in which nothing that a
// pattern creates can be found first.
const CatalogOnly = "pg_catalog, pg_temp"

// Name quotes a name's parts without the driver, which the API's client would otherwise import.
func Name(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + nameEscaper.Replace(part) + `"`
	}
	return strings.Join(quoted, ".")
}

var nameEscaper = strings.NewReplacer(`"`, `""`, "\x00", "")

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

// AtPlaces is a condition that ctid is among places, which is the text of a tid[]. The subquery hides how many they are.
// For some thousands the planner would scan the whole table, and work that goes in batches would take quadratic time.
func AtPlaces(ctid, places string) string {
	return ctid + " = ANY ((SELECT " + places + "::tid[])::tid[])"
}

func Union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}
