package tabular

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const headerSearchRows = 100

// headerKey is what is left of a name without case, spacing and punctuation.
func headerKey(name string) string {
	key := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(name))
	if key == "" {
		return strings.TrimSpace(name)
	}
	return key
}

// SameName reports whether two names differ only in case, spacing and punctuation.
func SameName(a, b string) bool { return headerKey(a) == headerKey(b) }

// wanted are the names that the caller expects.
type wanted struct {
	names []string
	byKey map[string][]string
}

func newWanted(names []string) *wanted {
	w := &wanted{names: names, byKey: map[string][]string{}}
	for _, name := range names {
		if key := headerKey(name); !slices.Contains(w.byKey[key], name) {
			w.byKey[key] = append(w.byKey[key], name)
		}
	}
	return w
}

// meant returns the expected names that a column stands for: its own if that is
// expected, and otherwise all that differ from it only in spelling.
func (w *wanted) meant(column string) []string {
	alike := w.byKey[headerKey(column)]
	if i := slices.Index(alike, column); i >= 0 {
		return alike[i : i+1]
	}
	return alike
}

// meansWhole reports whether a column is expected, and its name begins no other expected name.
// So address is wanted whole unless address_city is expected too.
func (w *wanted) meansWhole(column string) bool {
	key := headerKey(column)
	if len(w.byKey[key]) == 0 {
		return false
	}
	for other := range w.byKey {
		if other != key && strings.HasPrefix(other, key) {
			return false
		}
	}
	return true
}

// findHeader returns the row that has the most expected names, and how many.
// Where none are expected, it is the first row wider than a title, and its width.
func (w *wanted) findHeader(rows []*Record) (index, score int) {
	if len(w.names) == 0 {
		return firstWideRow(rows)
	}
	for i, row := range rows {
		found := map[string]bool{}
		for _, field := range row.Fields {
			if len(field.Text) == 0 || row.Problem != "" {
				continue
			}
			for _, name := range w.meant(string(field.Text)) {
				found[name] = true
			}
		}
		if len(found) > score {
			index, score = i, len(found)
		}
	}
	return index, score
}

func firstWideRow(rows []*Record) (index, width int) {
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = filled(row.Fields)
	}
	if len(widths) == 0 {
		return 0, 0
	}
	usual := slices.Sorted(slices.Values(widths))[len(widths)/2]
	index = slices.IndexFunc(widths, func(width int) bool { return width*2 > usual })
	return index, widths[index]
}

func filled(fields []pgvalue.Field) int {
	count := 0
	for _, field := range fields {
		if len(field.Text) > 0 {
			count++
		}
	}
	return count
}

func (w *wanted) noneFoundIn(where string) error {
	return fmt.Errorf("%s has none of the expected names (%s)", where, badinput.Listed(w.names))
}

// matches tie the file's columns to the expected names.
type matches struct {
	byName map[string]int
	// byKey has the columns that no expected name took.
	byKey     map[string]int
	unmatched []string
}

func (w *wanted) match(columns []string) (*matches, error) {
	if len(columns) > maxColumns {
		return nil, errManyColumns
	}
	m := &matches{byName: map[string]int{}, byKey: map[string]int{}}
	for i, column := range columns {
		names, taken := w.meant(column), m.byName
		if len(names) == 0 {
			names, taken = []string{headerKey(column)}, m.byKey
			m.unmatched = append(m.unmatched, column)
		}
		for _, name := range names {
			// Two columns of one name matter only if the caller may ask for that name.
			if twin, ok := taken[name]; ok && (len(w.names) == 0 || len(w.meant(column)) > 0) {
				return nil, fmt.Errorf("two columns have the same name, %q and %q: rename or remove one", columns[twin], column)
			}
			taken[name] = i
		}
	}
	return m, nil
}

var errManyColumns = fmt.Errorf("the file has more than %d columns", maxColumns)

func (m *matches) index(name string) int {
	if i, ok := m.byName[name]; ok {
		return i
	}
	if i, ok := m.byKey[headerKey(name)]; ok {
		return i
	}
	return -1
}
