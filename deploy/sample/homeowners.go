package sample

import (
	"fmt"
	"slices"
	"strconv"
)

// Codes that are the same throughout a homeowners book.
const (
	homeownersLine      = "32"
	annualStatementLine = "040"
)

const dwellingColumns = "policy_form primary_property_amount line_of_insurance annual_statement_line program_code year_built"

func (t *transaction) dwelling() []string {
	return []string{t.coverage, strconv.Itoa(t.thousandsInsured() * 1000), homeownersLine, annualStatementLine, program, t.modelYear}
}

func (p *policy) thousandsInsured() int { return 150 + p.number*37%500 }

func (t *transaction) accidentDay() int { return 1 + t.occurrence%28 }

func (t *transaction) cause() string {
	causes := []string{"07", "11", "23", "24", "24", "18", "26"}
	return causes[t.occurrence%len(causes)]
}

var (
	homeownersPremiums = layout{
		table:   "ho_policy",
		columns: dwellingColumns + premiumColumns + "policy_number",
		values: func(t *transaction) []string {
			return slices.Concat(t.dwelling(), t.premium(), []string{t.identifier()})
		},
	}
	homeownersLosses = layout{
		table:   "ho_claim",
		columns: dwellingColumns + " accident_date loss_amount claim_count cause_of_loss_code claim_number claim_identifier company_use",
		values: func(t *transaction) []string {
			return append(t.dwelling(), isoDate(t.accident, t.accidentDay()), dollars(t.cents), strconv.Itoa(t.units),
				t.cause(), t.occurrenceIdentifier(), t.claimIdentifier(), t.identifier())
		},
	}
)

func (l planLine) fillHomeowners(t *transaction) {
	l.put(1, homeownersLine)
	l.put(3, fmt.Sprintf("%02d%02d", t.booked.number(), t.booked.year()%100))
	l.put(7, t.company+t.state.planCode)
	l.put(17, t.territoryCode()+string(t.code))
	l.put(21, zeroFilled(t.cents, 10))
	l.put(31, zeroFilled(t.units, 5))
	l.put(36, annualStatementLine+program+t.coverage)
	l.put(46, zeroFilled(t.thousandsInsured(), 5))
	l.put(66, t.modelYear)
	l.put(102, t.zip())
	if t.isPremium() {
		l.put(93, zeroFilled(t.months, 2))
		l.put(127, t.identifier())
		return
	}
	l.put(93, t.cause())
	l.put(96, fmt.Sprintf("%02d%02d%02d", t.accident.number(), t.accidentDay(), t.accident.year()%100))
	l.put(127, t.occurrenceIdentifier())
	l.put(139, t.claimIdentifier()+t.identifier())
}

// zeroFilled overpunches only a negative number.
func zeroFilled(number, width int) string {
	if number < 0 {
		return overpunch(number, width)
	}
	return fmt.Sprintf("%0*d", width, number)
}
