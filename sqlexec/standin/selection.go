package standin

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Record is a row of a filtered table.
type Record struct {
	survey.Location
	Table *Table
}

// Extent is a part of a table, as a tid[] of its bounds.
type Extent string

const (
	NoRecords  Extent = "{}"
	AllRecords Extent = `{"(0,0)"}`
)

func BlockRange(from, to int) Extent { return Extent(fmt.Sprintf(`{"(%d,0)","(%d,0)"}`, from, to)) }

// Selection is what the stand-ins show. A table with no extent shows no records
// but those among first.
type Selection struct {
	Extents map[*Table]Extent
	// first come before all others, so that one that fails does so early.
	first []Record
	// Skipped are left out of the extents.
	Skipped []Record
}

func (s Selection) With(table *Table, part Extent) Selection {
	extents := map[*Table]Extent{table: part}
	for other, part := range s.Extents {
		if other != table {
			extents[other] = part
		}
	}
	s.Extents = extents
	return s
}

func (s Selection) Adding(records ...Record) Selection {
	s.first = slices.Concat(s.first, records)
	return s
}

// SQL sets what differs from the empty selection.
func (s Selection) SQL() string {
	var sql strings.Builder
	for table, part := range s.Extents {
		sql.WriteString(setSQL(table.setting, string(part)))
	}
	return sql.String() + setRecordsSQL("first", s.first) + setRecordsSQL("skipped", s.Skipped)
}

func setSQL(setting, value string) string {
	return fmt.Sprintf("SET LOCAL datacall.%s = %s;", setting, sqltext.Text(value))
}

func setRecordsSQL(setting string, records []Record) string {
	ctids, ids := make([]string, len(records)), make([]string, len(records))
	for i, r := range records {
		ctids[i], ids[i] = `"`+r.CTID+`"`, `"`+r.ID+`"`
	}
	return setSQL(setting+"_ctids", "{"+strings.Join(ctids, ",")+"}") + setSQL(setting+"_ids", "{"+strings.Join(ids, ",")+"}")
}
