package sample

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// accountingDay is the day on which the HDS stores a month's transactions.
const accountingDay = 15

// layout is how the premium or the loss transactions of a line fill their table.
type layout struct {
	table string
	// columns follow those that every table has, and values gives them.
	columns string
	values  func(t *transaction) []string
}

const (
	bookingColumns = "company_code state territory zip_code transaction_code accounting_date "
	premiumColumns = " accounting_term_expiration months_covered premium_amount monthly_premium_amount exposure "
	vehicleColumns = "coverage_code deductible_code deductible_amount vin line_of_insurance subline_code program_code model_year"
)

func (t *transaction) booking() []string {
	return []string{t.company, t.state.postal, t.territoryCode(), t.zip(), string(t.code), isoDate(t.booked, accountingDay)}
}

func (t *transaction) premium() []string {
	expiration := isoDate(t.booked+month(t.months), accountingDay)
	return []string{expiration, strconv.Itoa(t.months), dollars(t.cents), dollars(t.cents / t.months), strconv.Itoa(t.units)}
}

func (t *transaction) vehicle() []string {
	return []string{t.coverage, t.deductible.code, t.deductible.dollars, t.vin(), personalAuto, personalSubline, program, t.modelYear}
}

var (
	autoPremiums = layout{
		table:   "personal_auto_policy",
		columns: vehicleColumns + premiumColumns + "effective_date expiration_date policy_identifier",
		values: func(t *transaction) []string {
			return slices.Concat(t.vehicle(), t.premium(), []string{isoDate(t.start, t.day), isoDate(t.end(), t.day), t.identifier()})
		},
	}
	autoLosses = layout{
		table:   "personal_auto_claim",
		columns: vehicleColumns + " accident_date loss_amount claim_count occurrence_identifier claim_identifier cause_of_loss_code",
		values: func(t *transaction) []string {
			return append(t.vehicle(),
				isoDate(t.accident, 1), dollars(t.cents), strconv.Itoa(t.units), t.occurrenceIdentifier(), t.claimIdentifier(), causeOfLoss)
		},
	}
)

// tables are those of the book's premiums and of its losses.
func (b Book) tables() []table {
	if b.Line == Homeowners {
		return []table{b.table(homeownersPremiums, true), b.table(homeownersLosses, false)}
	}
	return []table{b.table(autoPremiums, true), b.table(autoLosses, false)}
}

func (b Book) table(of layout, ofPremiums bool) table {
	rows := func(yield func([]string) bool) {
		for t := range b.transactions() {
			if t.isPremium() == ofPremiums && !yield(append(t.booking(), of.values(t)...)) {
				return
			}
		}
	}
	return table{name: of.table, columns: strings.Fields(bookingColumns + of.columns), rows: rows}
}

// WriteCSV writes the rows of the line's tables of premiums and of losses, each under a header of column names.
func (b Book) WriteCSV(policies, claims io.Writer) error {
	return writeTables(b.tables(), policies, claims)
}

// Load adds the book to its line's tables of baseSchema in one transaction, and
// analyzes them. For a role that does not own them, Postgres skips the analysis.
func (b Book) Load(ctx context.Context, conn *pgx.Conn, baseSchema string) error {
	return loadTables(ctx, conn, baseSchema, b.tables())
}
