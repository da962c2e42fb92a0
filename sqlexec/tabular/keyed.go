package tabular

import (
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// keySearchRecords is how many records of XML or JSON Lines give the columns.
const keySearchRecords = 1000

// keyedRecords puts fields that come with their names in column order. A key
// that a record lacks is null.
type keyedRecords struct {
	records *preview
	wanted  *wanted
	columns []string
	// listed means that the columns were given, and other keys are ignored.
	listed bool
	// listsRejects marks a rejects file that a program has converted.
	listsRejects bool
	// byIdentity finds a column however its key is spelled, and byKey caches that for each exact spelling.
	byIdentity, byKey map[string]int

	record Record
	seen   []bool
}

func openKeyed(records source, wanted *wanted, options ReadOptions) (table, error) {
	k := &keyedRecords{records: newPreview(records, keySearchRecords), wanted: wanted,
		listed: len(options.Columns) > 0, byIdentity: map[string]int{}, byKey: map[string]int{}}
	for _, name := range options.Columns {
		k.addColumn(name)
	}
	found := len(wanted.names) == 0
	for _, record := range k.records.held {
		for _, key := range record.keys {
			if !k.listed {
				k.addColumn(key)
			}
			if len(k.columns) > maxColumns {
				return table{}, errManyColumns
			}
			found = found || len(wanted.meant(key)) > 0
		}
	}
	if len(k.records.held) > 0 && !found {
		return table{}, k.records.faultOr(k.noneFound())
	}
	if len(k.columns) == 0 {
		// A document without records lacks no column.
		for _, name := range wanted.names {
			k.addColumn(name)
		}
	}
	k.seen = make([]bool, len(k.columns))
	k.listsRejects = len(k.records.held) > 0 && namesRejects(k.records.held[0].keys)
	return table{columns: k.columns, records: k, corrections: k.listsRejects}, k.records.faultOr(nil)
}

func (k *keyedRecords) noneFound() error {
	first := k.records.held[0]
	if first.Problem != "" {
		return badinput.Filef(first.Line, "the record %s", first.Problem)
	}
	return fmt.Errorf("%w, only %s", k.wanted.noneFoundIn("the file"), badinput.Listed(first.keys))
}

func (k *keyedRecords) identity(key string) string {
	if names := k.wanted.meant(key); len(names) > 0 {
		return names[0]
	}
	return headerKey(key)
}

func (k *keyedRecords) addColumn(key string) {
	if _, known := k.column(key); !known && !isRejectColumn(key) {
		k.byIdentity[k.identity(key)], k.byKey[key] = len(k.columns), len(k.columns)
		k.columns = append(k.columns, key)
	}
}

func (k *keyedRecords) column(key string) (column int, known bool) {
	column, known = k.byKey[key]
	if !known {
		column, known = k.byIdentity[k.identity(key)]
	}
	return column, known
}

// cachedColumn is column for use once all columns are known. It remembers other spellings and ignored keys.
func (k *keyedRecords) cachedColumn(key string) (column int, known bool) {
	const mostRemembered = 2 * maxColumns
	column, remembered := k.byKey[key]
	if remembered {
		return column, column >= 0
	}
	column, known = k.column(key)
	if !known {
		column = -1
	}
	if len(k.byKey) < mostRemembered && len(key) <= maxXMLKeyBytes {
		k.byKey[key] = column
	}
	return column, known
}

func (k *keyedRecords) next() (*Record, error) {
	found, err := k.records.next()
	if err != nil || found.Problem != "" && len(found.keys) == 0 {
		return found, err
	}
	record := &k.record
	record.restart(found.Line)
	record.Problem = found.Problem
	if k.listsRejects {
		record.Corrects = correctsOf(found.keys, found.Fields)
	}
	record.Fields = slices.Grow(record.Fields, len(k.columns))[:len(k.columns)]
	clear(record.Fields)
	clear(k.seen)
	column := -1
	for i, key := range found.keys {
		field, known := found.Fields[i], true
		// Keys mostly come in the columns' order, which spares the search.
		column++
		if column >= len(k.columns) || k.columns[column] != key {
			column, known = k.cachedColumn(key)
			if isRejectColumn(key) {
				continue
			}
		}
		switch {
		case !known && (k.listed || field.Text == nil):
			continue
		case !known:
			record.Problem = fmt.Sprintf("has %.63q, which the first records do not: list the keys to read under columns", key)
		case k.seen[column]:
			record.Problem = fmt.Sprintf("has %.63q twice", key)
		default:
			record.Fields[column], k.seen[column] = field, true
			continue
		}
		record.Fields = append(record.Fields, field)
	}
	return record, nil
}
