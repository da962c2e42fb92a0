package sqlexec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
)

// ExcludedRecord is something that a result leaves out, or that a run failed on.
// It holds the carrier's data, withheld keys included.
type ExcludedRecord struct {
	// Table is a table of the base schema, or "result set N" for an oversized row.
	Table string `json:"table"`
	// Key is "id=42", "ctid=(7,3)" in a table that has no key, or "row N".
	Key   string `json:"key"`
	Error string `json:"error"`
	// Edit is the id of the rejecting edit that the record breaks, if any.
	Edit string `json:"edit,omitempty"`
	// Valid means that nothing is wrong with the record, so only a person can leave it out.
	Valid bool `json:"valid,omitempty"`
	// Values are those of its exposed columns that are not null.
	Values []Value `json:"values,omitempty"`
	// Digest covers the table, the key and all exposed values.
	Digest messages.Digest `json:"digest,omitempty"`
}

// Value is a record's value in one column, as text.
type Value struct {
	Column string `json:"column"`
	Text   string `json:"value"`
}

func (v Value) String() string { return v.Column + "=" + v.Text }

// Amount is the exact sum of a column over the records that are left out.
type Amount struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	Sum    string `json:"sum"`
}

func (a Amount) String() string { return fmt.Sprintf("%s.%s %s", a.Table, a.Column, a.Sum) }

// LeaveOut is a person's decision to exclude valid records that the pattern fails on.
type LeaveOut struct {
	// Any allows whichever records the run finds.
	Any bool
	// Records are the digests of those that the person was shown. One that has changed since is not among them.
	Records []messages.Digest
}

func (l LeaveOut) allows(r ExcludedRecord) bool { return l.Any || slices.Contains(l.Records, r.Digest) }

// maxValueLength bounds a value that is shown, in characters.
const maxValueLength = 200

// contents is a record as the observer reads it.
type contents struct {
	ID  string
	Key *string
	// Edit is the place, from 1, of the first rejecting edit that it breaks.
	Edit *int
	// Values are those of the exposed columns, and Amounts those of the table's amounts.
	Values, Amounts []*string
	Checksum        string
}

// describeSuspects names each suspect and judges whether it is at fault.
func (iso *isolation) describeSuspects(suspects []suspect) ([]ExcludedRecord, []Amount, error) {
	found := map[string]contents{}
	var amounts []Amount
	err := iso.survey.look(func(conn *pgx.Conn) error {
		for _, table := range iso.tables {
			read, err := iso.readContents(conn, table, suspects)
			if err != nil {
				return err
			}
			for _, each := range read {
				found[each.ID] = each
			}
			amounts = append(amounts, iso.addUp(table, suspects, found)...)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	described := make([]ExcludedRecord, len(suspects))
	for i, s := range suspects {
		described[i] = iso.describe(s, found)
	}
	return described, amounts, nil
}

// readContents reads the suspects in table, and their partners.
func (iso *isolation) readContents(conn *pgx.Conn, table *filteredTable, suspects []suspect) ([]contents, error) {
	var ctids, ids []string
	for _, s := range suspects {
		for _, r := range append([]record{s.record}, s.partners...) {
			if r.table == table {
				ctids = append(ctids, r.CTID)
				ids = append(ids, r.ID)
			}
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	surveyed := iso.surveyed(table)
	key := "NULL::text"
	if surveyed.ReadsWhole && len(table.Key) > 0 {
		key = "concat_ws(', ', " + eachColumn(table.Key, func(name string) string {
			return quoteText(name+"=") + " || " + quoteName(name) + "::text"
		}) + ")"
	}
	exposed := table.columnNames(true)
	values := eachColumn(exposed, func(name string) string { return "left(" + quoteName(name) + "::text, 2000)" })
	amounts := eachColumn(iso.amountColumns(table), func(name string) string { return quoteName(name) + "::numeric::text" })
	sql := fmt.Sprintf(`SELECT %[1]s, %[2]s, %[3]s, ARRAY[%[4]s]::text[], ARRAY[%[5]s]::text[],
			encode(sha256(convert_to(ROW(%[6]s)::text, 'UTF8')), 'hex')
		FROM %[7]s WHERE ctid = ANY ($1::text[]::tid[]) AND %[1]s = ANY ($2::text[])`,
		recordIDSQL, key, edits.FirstBrokenSQL(surveyed.definition.Rejecting()), values, amounts, quoteNames(exposed), surveyed.source)
	rows, _ := conn.Query(iso.ctx, sql, pgx.QueryExecModeExec, ctids, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[contents])
}

func eachColumn(names []string, expression func(name string) string) string {
	expressions := make([]string, len(names))
	for i, name := range names {
		expressions[i] = expression(name)
	}
	return strings.Join(expressions, ", ")
}

// amountColumns are those that the table's definition names, or else its decimals, or else its integers.
func (iso *isolation) amountColumns(table *filteredTable) []string {
	declared := iso.surveyed(table).definition.Amounts
	var named, decimals, integers []string
	for _, c := range table.Columns {
		switch {
		case !c.Exposed || slices.Contains(table.Key, c.Name):
		case slices.Contains(declared, c.Name):
			named = append(named, c.Name)
		case strings.HasPrefix(c.Type, "numeric") || c.Type == "money":
			decimals = append(decimals, c.Name)
		case messages.Column{Type: c.Type}.IsExact():
			integers = append(integers, c.Name)
		}
	}
	switch {
	case len(declared) > 0:
		return named
	case len(decimals) > 0:
		return decimals
	}
	return integers
}

func (iso *isolation) addUp(table *filteredTable, suspects []suspect, found map[string]contents) []Amount {
	var amounts []Amount
	for i, column := range iso.amountColumns(table) {
		var sum messages.Sum
		for _, s := range suspects {
			if values := found[s.ID].Amounts; s.table == table && values != nil && values[i] != nil {
				sum.Add([]byte(*values[i]))
			}
		}
		if total := sum.Text(); total != nil {
			amounts = append(amounts, Amount{Table: table.Name, Column: column, Sum: string(total)})
		}
	}
	return amounts
}

func (iso *isolation) describe(s suspect, found map[string]contents) ExcludedRecord {
	own := found[s.ID]
	described := ExcludedRecord{Table: s.table.Name, Key: keyOf(s.record, own)}
	described.Digest = messages.DigestOf(fmt.Appendf(nil, "%q %q %s", described.Table, described.Key, own.Checksum))
	exposed := s.table.columnNames(true)
	for i, value := range own.Values {
		if value != nil {
			described.Values = append(described.Values, Value{exposed[i], fmt.Sprintf("%.*s", maxValueLength, *value)})
		}
	}

	definition := iso.surveyed(s.table).definition
	if own.Edit != nil {
		edit := definition.Rejecting()[*own.Edit-1]
		described.Edit, described.Error = edit.ID, edit.String()
		return described
	}
	described.Valid = !iso.isRefusedByRule(s, own) && (len(definition.Edits) > 0 || !hasUnreadableText(s, own))
	described.Error = s.cause.Message
	for _, partner := range s.partners {
		described.Error += fmt.Sprintf(", together with %s %s", partner.table.Name, keyOf(partner, found[partner.ID]))
	}
	return described
}

func keyOf(r record, read contents) string {
	switch {
	case read.Key != nil:
		return clip(*read.Key)
	case r.Partition != "":
		return fmt.Sprintf("ctid=%s in %s", r.CTID, r.Partition)
	}
	return "ctid=" + r.CTID
}
