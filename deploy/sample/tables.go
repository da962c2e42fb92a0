package sample

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// accountingDay is the day on which the HDS stores a month's transactions.
const accountingDay = 15

type autoTable struct {
	name    string
	premium bool
	columns []string
}

var (
	sharedColumns = []string{"company_code", "state", "territory", "zip_code", "transaction_code", "accounting_date",
		"coverage_code", "deductible_code", "deductible_amount", "vin", "line_of_insurance", "subline_code", "program_code", "model_year"}
	policyTable = autoTable{"personal_auto_policy", true, slices.Concat(sharedColumns, []string{
		"accounting_term_expiration", "months_covered", "premium_amount", "monthly_premium_amount", "exposure",
		"effective_date", "expiration_date", "policy_identifier"})}
	claimTable = autoTable{"personal_auto_claim", false, slices.Concat(sharedColumns, []string{
		"accident_date", "loss_amount", "claim_count", "occurrence_identifier", "claim_identifier", "cause_of_loss_code"})}
)

// appendRow appends the values of the columns of the transaction's table.
func (t *transaction) appendRow(row []string) []string {
	row = append(row, companyCode, t.state.postal, t.territoryCode(), t.zip(), string(t.code), isoDate(t.booked, accountingDay),
		string(t.coverage), t.deductible.code, t.deductible.dollars, t.vin(), personalAuto, personalSubline, program, t.modelYear)
	if t.isPremium() {
		return append(row, isoDate(t.booked+month(t.months), accountingDay), strconv.Itoa(t.months), dollars(t.cents),
			dollars(t.cents/t.months), strconv.Itoa(t.units), isoDate(t.start, t.day), isoDate(t.end(), t.day), t.identifier())
	}
	return append(row, isoDate(t.accident, 1), dollars(t.cents), strconv.Itoa(t.units), t.occurrenceIdentifier(), t.claimIdentifier(), causeOfLoss)
}

// WriteCSV writes the rows of personal_auto_policy and of personal_auto_claim,
// each under a header of column names.
func (b Book) WriteCSV(policies, claims io.Writer) error {
	if err := b.writeTable(policies, policyTable); err != nil {
		return err
	}
	return b.writeTable(claims, claimTable)
}

func (b Book) writeTable(w io.Writer, table autoTable) error {
	return writeCSV(w, table.columns, func(yield func([]string) bool) {
		var row []string
		for t := range b.transactions() {
			if t.isPremium() != table.premium {
				continue
			}
			if row = t.appendRow(row[:0]); !yield(row) {
				return
			}
		}
	})
}

// Load adds the book to the auto tables of baseSchema in one transaction, and
// analyzes them. For a role that does not own them, Postgres skips the analysis.
func (b Book) Load(ctx context.Context, conn *pgx.Conn, baseSchema string) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, table := range []autoTable{policyTable, claimTable} {
			if err := b.loadTable(ctx, tx, baseSchema, table); err != nil {
				return fmt.Errorf("loading sample data into %s: %w", table.name, err)
			}
		}
		return nil
	})
}

func (b Book) loadTable(ctx context.Context, tx pgx.Tx, schema string, table autoTable) error {
	name := pgx.Identifier{schema, table.name}.Sanitize()
	rows, generated := io.Pipe()
	defer rows.Close()
	go func() { generated.CloseWithError(b.writeTable(generated, table)) }()
	copySQL := fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT csv, HEADER)", name, strings.Join(table.columns, ", "))
	if _, err := tx.Conn().PgConn().CopyFrom(ctx, rows, copySQL); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "ANALYZE "+name)
	return err
}

// writeCSV writes rows in which "" is null.
func writeCSV(w io.Writer, names []string, rows iter.Seq[[]string]) error {
	columns := make([]messages.Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	writer, err := writers.New(w, tabular.CSV, columns)
	if err != nil {
		return err
	}
	values := make([][]byte, len(names))
	for row := range rows {
		for i, value := range row {
			values[i] = append(values[i][:0], value...)
		}
		if err := writer.Row(values); err != nil {
			return err
		}
	}
	return writer.Close()
}
