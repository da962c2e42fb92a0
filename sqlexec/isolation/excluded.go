package isolation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// maxValueLength bounds a value that is shown, in characters.
const maxValueLength = 200

// describeSuspects names each suspect and judges whether it is at fault.
func (iso *isolation) describeSuspects(suspects []suspect) ([]findings.ExcludedRecord, []findings.Amount, error) {
	found := map[string]contents{}
	var amounts []findings.Amount
	err := iso.survey.Look(func(conn *pgx.Conn) error {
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
	described := make([]findings.ExcludedRecord, len(suspects))
	for i, s := range suspects {
		described[i] = iso.describe(s, found)
	}
	return described, amounts, nil
}

// readContents reads the suspects in table, and their partners.
func (iso *isolation) readContents(conn *pgx.Conn, table *standin.Table, suspects []suspect) ([]contents, error) {
	var ctids, ids []string
	for _, s := range suspects {
		for _, r := range append([]standin.Record{s.Record}, s.partners...) {
			if r.Table == table {
				ctids = append(ctids, r.CTID)
				ids = append(ids, r.ID)
			}
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	surveyed := iso.surveyed(table)

	exposed := table.ColumnNames(true)
	values := eachColumn(exposed, func(name string) string { return "left(" + sqltext.Name(name) + "::text, 2000)" })
	amounts := eachColumn(iso.amountColumns(table), func(name string) string { return sqltext.Name(name) + "::numeric::text" })
	sql := fmt.Sprintf(
		`SELECT %[1]s, %[2]s, %[3]s, ARRAY[%[4]s]::text[], ARRAY[%[5]s]::text[],
			encode(sha256(convert_to(ROW(%[6]s)::text, 'UTF8')), 'hex')
		FROM %[7]s WHERE ctid = ANY ($1::text[]::tid[]) AND %[1]s = ANY ($2::text[])`,
		survey.RecordIDSQL,
		iso.keySQL(table),
		edits.FirstBrokenSQL(surveyed.Definition.Rejecting()),
		values,
		amounts,
		sqltext.Names(exposed),
		surveyed.Source,
	)
	rows, _ := conn.Query(iso.Ctx, sql, pgx.QueryExecModeExec, ctids, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[contents])
}

// keySQL names a record by its key, as in id=42. It is null where that cannot be read.
func (iso *isolation) keySQL(table *standin.Table) string {
	if !iso.surveyed(table).ReadsWhole || len(table.Key) == 0 {
		return "NULL::text"
	}
	return "concat_ws(', ', " + eachColumn(table.Key, func(name string) string {
		return sqltext.Text(name+"=") + " || " + sqltext.Name(name) + "::text"
	}) + ")"
}

func eachColumn(names []string, expression func(name string) string) string {
	expressions := make([]string, len(names))
	for i, name := range names {
		expressions[i] = expression(name)
	}
	return strings.Join(expressions, ", ")
}

// amountColumns are those that the table's definition names, or else its decimals, or else its integers.
func (iso *isolation) amountColumns(table *standin.Table) []string {
	declared := iso.surveyed(table).Definition.Amounts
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

func (iso *isolation) addUp(table *standin.Table, suspects []suspect, found map[string]contents) []findings.Amount {
	var amounts []findings.Amount
	for i, column := range iso.amountColumns(table) {
		var sum messages.Sum
		for _, s := range suspects {
			if values := found[s.ID].Amounts; s.Table == table && values != nil && values[i] != nil {
				sum.Add([]byte(*values[i]))
			}
		}
		if total := sum.Text(); total != nil {
			amounts = append(amounts, findings.Amount{Table: table.Name, Column: column, Sum: string(total)})
		}
	}
	return amounts
}

func (iso *isolation) describe(s suspect, found map[string]contents) findings.ExcludedRecord {
	own := found[s.ID]
	described := findings.ExcludedRecord{Table: s.Table.Name, Key: keyOf(s.Record, own)}
	described.Digest = messages.DigestOf(fmt.Appendf(nil, "%q %q %s", described.Table, described.Key, own.Checksum))
	exposed := s.Table.ColumnNames(true)
	for i, value := range own.Values {
		if value != nil {
			described.Values = append(
				described.Values,
				findings.Value{Column: exposed[i], Text: fmt.Sprintf("%.*s", maxValueLength, *value)},
			)
		}
	}

	definition := iso.surveyed(s.Table).Definition
	if own.Edit != nil {
		edit := definition.Rejecting()[*own.Edit-1]
		described.Edit, described.Error = edit.ID, edit.String()
		return described
	}
	described.Valid = !iso.isRefusedByRule(s, own) && (len(definition.Edits) > 0 || !hasUnreadableText(s, own))
	described.Error = s.cause.Message
	for _, partner := range s.partners {
		described.Error += fmt.Sprintf(", together with %s %s", partner.Table.Name, keyOf(partner, found[partner.ID]))
	}
	return described
}

func keyOf(r standin.Record, read contents) string {
	switch {
	case read.Key != nil:
		return findings.Clip(*read.Key)
	case r.Partition != "":
		return fmt.Sprintf("ctid=%s in %s", r.CTID, r.Partition)
	}
	return "ctid=" + r.CTID
}
