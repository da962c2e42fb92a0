package tabular

import "fmt"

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
			// Twins that nobody asked for do no harm.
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
