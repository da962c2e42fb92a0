// Package sample generates data for the demo, tests and benchmarks. The same
// seed and size always give the same bytes, and nothing is held in memory.
package sample

import (
	"iter"
	"math/rand/v2"
	"strconv"
)

// Line is a line of business that is reported in a statistical plan file.
type Line int

// The lines.
const (
	Auto Line = iota
	Homeowners
)

// Book is a made-up book of business, booked from January 2022 to December 2025, with a loss ratio near 68%.
type Book struct {
	Line Line
	Seed uint64
	// Transactions is the exact number of premium and loss transactions together.
	Transactions int
	// Varied spreads the book over three companies and 900 ZIP codes, with terms of several lengths,
	// premiums that do not divide by their months, and claims that close without payment.
	Varied bool
	// Part keeps only some of those transactions.
	Part Part
}

// Part is some of a book's months.
type Part int

// The parts.
const (
	Whole Part = iota
	BeforeLastQuarter
	LastQuarter
)

func (p Part) has(booked month) bool {
	return p == Whole || (p == LastQuarter) == (booked > lastMonth-3)
}

const (
	firstMonth month = 2022 * 12
	lastMonth  month = 2025*12 + 11

	lossRatioPercent = 68
)

// transactions yields the book policy by policy, each with its claims.
func (b Book) transactions() iter.Seq[*transaction] {
	return func(yield func(*transaction) bool) {
		writer := underwriter{Book: b, random: rand.New(rand.NewPCG(b.Seed, 0)), lossBudget: map[string]int{}}
		for left := b.Transactions; left > 0; {
			booked := writer.nextPolicy()
			for i := range min(left, len(booked)) {
				if b.Part.has(booked[i].booked) && !yield(&booked[i]) {
					return
				}
			}
			left -= len(booked)
		}
	}
}

// An underwriter makes up policies and what happens to them. It uses only whole
// numbers, so that every processor gives the same book.
type underwriter struct {
	Book
	random                *rand.Rand
	policies, occurrences int
	// lossBudget is what each coverage has yet to lose, in cents. Spending it,
	// rather than drawing claims freely, keeps a small book's loss ratio sensible.
	lossBudget map[string]int
	booked     []transaction
}

func (u *underwriter) chance(percent int) bool { return u.random.IntN(100) < percent }

// around returns a number from half to one and a half times mean.
func (u *underwriter) around(mean int) int { return mean/2 + u.random.IntN(mean+1) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// book records a transaction unless it lies in the book's future.
func (u *underwriter) book(t transaction) {
	if t.booked <= lastMonth {
		u.booked = append(u.booked, t)
	}
}

func (u *underwriter) nextPolicy() []transaction {
	u.booked = u.booked[:0]
	u.policies++
	p := &policy{
		number:    u.policies,
		company:   companies[0],
		state:     pick(u.random, states...),
		territory: 1 + u.random.IntN(12),
		start:     firstMonth + month(u.random.IntN(int(lastMonth-firstMonth)+1)),
		day:       1 + u.random.IntN(28),
		term:      pick(u.random, 6, 6, 12),
		cars:      pick(u.random, 1, 1, 1, 2, 2, 3),
		modelYear: strconv.Itoa(10 + u.random.IntN(13)),
	}
	p.neighbourhood = p.territory
	if u.Varied {
		p.company = pick(u.random, companies...)
		p.neighbourhood = u.random.IntN(zipsInState)
		p.territory = 1 + p.neighbourhood%12
		p.term = pick(u.random, 3, 6, 6, 12, 12, 12, 24)
	}
	if u.Line == Homeowners {
		p.term, p.cars = max(p.term, 12), 1
	}
	if u.policies == 1 {
		// Even the smallest book can then be valued at its last month.
		p.start = lastMonth
	}
	inForce := p.term
	if u.chance(7) {
		inForce = 1 + u.random.IntN(p.term-1)
	}
	offered := coverages
	if u.Line == Homeowners {
		u.writeCoverage(p, pick(u.random, dwellingForms...), inForce)
		offered = endorsements
	}
	for _, cover := range offered {
		if u.chance(cover.takeUp) {
			u.writeCoverage(p, cover, inForce)
		}
	}
	return u.booked
}

func (u *underwriter) writeCoverage(p *policy, cover coverage, inForce int) {
	monthly := u.around(cover.monthlyCents) * p.cars
	premium := transaction{policy: p, code: writtenPremium, coverage: cover.code, booked: p.start,
		cents: monthly * p.term, months: p.term, units: p.cars}
	if cover.hasDeductible {
		premium.deductible = pick(u.random, deductibles...)
	}
	if cover.code == excessBodilyInjury {
		premium.units = 0
	}
	if u.Varied {
		premium.cents += u.random.IntN(100)
	}
	u.book(premium)
	if inForce < p.term {
		refund := premium
		refund.booked, refund.months = p.start+month(inForce), p.term-inForce
		refund.cents, refund.units = -monthly*refund.months, -premium.units
		u.book(refund)
	} else if u.chance(2) {
		endorsement := premium
		endorsement.code = premiumAdjustment
		endorsement.cents = monthly / 10 * p.term
		endorsement.units = 0
		u.book(endorsement)
	}
	u.lossBudget[cover.code] += monthly * inForce * lossRatioPercent / 100
	if u.lossBudget[cover.code] > cover.claimCents/2 {
		cost := u.around(cover.claimCents)
		u.lossBudget[cover.code] -= cost
		u.occurrences++
		u.writeOccurrence(transaction{policy: p, coverage: cover.code, deductible: premium.deductible,
			accident: p.start + month(u.random.IntN(inForce)), occurrence: u.occurrences}, cover, cost)
	}
}

func (u *underwriter) writeOccurrence(loss transaction, cover coverage, cost int) {
	claimants := 1
	if !cover.hasDeductible && u.chance(20) {
		claimants = 2
	}
	for loss.claimant = 1; loss.claimant <= claimants; loss.claimant++ {
		u.writeClaim(loss, cover, cost/claimants)
	}
}

// writeClaim reports a reserve at each quarter's end until the claim is paid.
// Only the claim's first record counts it.
func (u *underwriter) writeClaim(loss transaction, cover coverage, cost int) {
	reported := loss.accident + month(pick(u.random, 0, 0, 0, 1, 2))
	closed := reported + month(u.random.IntN(cover.monthsToSettle+1))
	loss.units = 1
	record := func(code byte, when month, cents int) {
		loss.code = code
		loss.booked = when
		loss.cents = cents
		u.book(loss)
		loss.units = 0
	}
	for when := reported; when < closed; when++ {
		if u.chance(10) {
			record(paidLoss, when, cost/4)
			cost -= cost / 4
		}
		if when.endsQuarter() {
			record(outstandingLoss, when, u.around(cost)/100*100)
		}
	}
	if u.Varied && closed.endsQuarter() && loss.units == 0 && u.chance(10) {
		loss.units = -1
		record(outstandingLoss, closed, 0)
		return
	}
	record(paidLoss, closed, cost)
	if u.chance(25) {
		record(pick[byte](u.random, paidExpense, paidExpense, outstandingExpense), closed, u.around(cost/12))
	}
}
