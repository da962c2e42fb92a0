package bulk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

func ident(name string) string { return sqltext.Name(name) }

func literal(text string) string { return hds.QuoteLiteral(text) }

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func joined[T any](items []T, separator string, convert func(T) string) string {
	return strings.Join(each(items, convert), separator)
}

func containsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(name string) bool { return !slices.Contains(have, name) })
}

// list quotes names, each after prefix.
func list(prefix string, names []string) string {
	return joined(names, ", ", func(name string) string { return prefix + ident(name) })
}

// equal compares the columns of two aliases, in pairs.
func equal(a string, aColumns []string, b string, bColumns []string) string {
	return "(" + list(a+".", aColumns) + ") = (" + list(b+".", bColumns) + ")"
}

// complete is true where none of the columns is null.
func complete(alias string, columns []string) string {
	return "num_nulls(" + list(alias+".", columns) + ") = 0"
}

// numbers is an array constant.
func numbers(all []int64) string {
	return "'{" + joined(all, ",", func(number int64) string { return fmt.Sprint(number) }) + "}'::bigint[]"
}
