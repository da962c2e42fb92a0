package sample

import "fmt"

// month counts months since January of year 0.
type month int

func (m month) year() int         { return int(m) / 12 }
func (m month) number() int       { return int(m)%12 + 1 }
func (m month) endsQuarter() bool { return m.number()%3 == 0 }

// Codes that are the same throughout the book.
const (
	personalAuto    = "56"
	personalSubline = "1"
	program         = "3"
	causeOfLoss     = "1"
)

// Transaction codes.
const (
	writtenPremium     = '1'
	paidLoss           = '2'
	outstandingLoss    = '3'
	paidExpense        = '6'
	outstandingExpense = '7'
	premiumAdjustment  = '8'
)

// companies has the first twice, as the largest. A book that is not varied has only that.
var companies = []string{"9999", "9999", "9998", "9997"}

// zipsInState is how many ZIP codes, from each state's first, a varied book has.
const zipsInState = 150

type state struct {
	postal, planCode string
	firstZIP         int
}

var states = []state{
	{"CT", "06", 6101}, {"IL", "12", 60601}, {"ND", "33", 58501},
	{"OH", "34", 43201}, {"TX", "42", 75201}, {"VA", "45", 23218},
}

type coverage struct {
	code string
	// takeUp is the percentage of policies that buy it.
	takeUp int
	// monthlyCents is the mean premium for one car, and claimCents the mean loss.
	monthlyCents, claimCents int
	monthsToSettle           int
	hasDeductible            bool
}

// excessBodilyInjury reports no exposure: its cars are counted under coverage 1.
const excessBodilyInjury = "9"

var coverages = []coverage{
	{"1", 100, 2600, 1_200_000, 24, false},
	{"2", 90, 1900, 420_000, 4, false},
	{"3", 10, 4200, 700_000, 14, false},
	{"4", 30, 1300, 500_000, 10, false},
	{"5", 35, 400, 220_000, 8, false},
	{"6", 45, 700, 800_000, 20, false},
	{"X", 15, 400, 600_000, 20, false},
	{"Y", 15, 300, 600_000, 20, false},
	{"7", 75, 3400, 380_000, 3, true},
	{"8", 70, 1500, 150_000, 2, true},
	{"T", 8, 900, 120_000, 2, true},
	{excessBodilyInjury, 12, 600, 1_000_000, 24, false},
	{"H", 15, 150, 30_000, 1, false},
}

// dwellingForms repeats the most common. A homeowners policy has one of them, and any of the endorsements.
var dwellingForms = []coverage{
	{"02", 0, 11_000, 1_100_000, 14, true},
	{"03", 0, 15_000, 1_400_000, 18, true},
	{"03", 0, 15_000, 1_400_000, 18, true},
	{"03", 0, 15_000, 1_400_000, 18, true},
	{"04", 0, 1_600, 350_000, 6, true},
	{"05", 0, 21_000, 1_900_000, 18, true},
	{"86", 0, 4_500, 600_000, 10, true},
}

var endorsements = []coverage{
	{"45", 8, 700, 400_000, 20, false},
	{"61", 12, 2_000, 2_500_000, 12, true},
	{"62", 30, 600, 600_000, 5, true},
	{"64", 15, 250, 90_000, 3, true},
}

type deductible struct{ code, dollars string }

// deductibles repeats the popular ones. Code 7 stands for any other amount.
var deductibles = []deductible{
	{"0", "0"}, {"2", "100"}, {"4", "250"}, {"4", "250"}, {"5", "500"},
	{"5", "500"}, {"5", "500"}, {"6", "1000"}, {"6", "1000"}, {"7", ""},
}

type policy struct {
	number, territory int
	company           string
	state             state
	// neighbourhood is the place of its ZIP code among the state's.
	neighbourhood   int
	start           month
	day, term, cars int
	modelYear       string
}

func (p *policy) identifier() string    { return fmt.Sprintf("P%09d", p.number) }
func (p *policy) vin() string           { return fmt.Sprintf("SAMPLE%011d", p.number) }
func (p *policy) territoryCode() string { return fmt.Sprintf("%03d", p.territory) }
func (p *policy) zip() string           { return fmt.Sprintf("%05d", p.state.firstZIP+p.neighbourhood) }
func (p *policy) end() month            { return p.start + month(p.term) }

type transaction struct {
	*policy
	code byte
	// coverage is an auto coverage or a homeowners form.
	coverage   string
	deductible deductible
	booked     month
	cents      int
	// units is the exposure of a premium, or the claim count of a loss.
	units int

	months int

	accident             month
	occurrence, claimant int
}

func (t *transaction) isPremium() bool {
	return t.code == writtenPremium || t.code == premiumAdjustment
}

func (t *transaction) occurrenceIdentifier() string { return fmt.Sprintf("O%09d", t.occurrence) }
func (t *transaction) claimIdentifier() string      { return fmt.Sprintf("%02d", t.claimant) }

func dollars(cents int) string {
	if cents < 0 {
		return "-" + dollars(-cents)
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}

func isoDate(m month, day int) string { return fmt.Sprintf("%d-%02d-%02d", m.year(), m.number(), day) }
