package sample

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

// Market is what the policy and claims systems of three made-up companies hold on December 31, 2025:
// homeowners and auto terms since 2022 in 900 ZIP codes, with their claims. Some are of the catastrophe HAIL24.
type Market struct {
	Seed uint64
	// Terms is the exact number of policy terms. Claims and their events are about two thirds as many.
	Terms int
}

// day counts days since 1970.
type day int

const secondsInDay = 24 * 60 * 60

func dayOf(year int, month time.Month, number int) day {
	return day(time.Date(year, month, number, 0, 0, 0, 0, time.UTC).Unix() / secondsInDay)
}

func (d day) time() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d day) monthsLater(months int) day { return dayOf(d.time().AddDate(0, months, 0).Date()) }

// format writes the zero day as nothing.
func (d day) format(layout string) string {
	if d == 0 {
		return ""
	}
	return d.time().Format(layout)
}

var (
	firstDay  = dayOf(2022, time.January, 1)
	lastDay   = dayOf(2025, time.December, 31)
	hailstorm = dayOf(2024, time.June, 12)
)

type term struct {
	policy
	line, form            string
	effective, expiration day
	// ended is zero unless the term was cancelled.
	ended     day
	endReason string
	cents     int
	claims    []claim
}

type claim struct {
	identifier         string
	peril, catastrophe string
	loss, reported     day
	events             []event
}

type event struct {
	on    day
	kind  string
	cents int
}

func (e event) hasAmount() bool { return e.kind == "payment" || e.kind == "reserve" }

// terms yields each policy's terms in order, each with its claims.
func (m Market) terms() iter.Seq[*term] {
	return func(yield func(*term) bool) {
		u := underwriter{random: rand.New(rand.NewPCG(m.Seed, 0))}
		var current term
		for range m.Terms {
			renews := current.number > 0 && current.endReason == "" && current.expiration <= lastDay
			if !renews {
				current = u.nextMarketPolicy()
			}
			current = u.nextTerm(current)
			if !yield(&current) {
				return
			}
		}
	}
}

// nextMarketPolicy returns a term that has only what the policy's first term follows from.
func (u *underwriter) nextMarketPolicy() term {
	u.policies++
	first := term{line: "homeowners", form: pick(u.random, "HO-3", "HO-3", "HO-5", "HO-6")}
	first.policy = policy{
		number: u.policies, company: companies[u.policies%len(companies)], term: 12,
		state: pick(u.random, states...), neighbourhood: u.random.IntN(zipsInState),
	}
	if u.chance(20) {
		first.line, first.form = "auto", ""
		first.term = 6
	}
	first.expiration = firstDay + day(u.random.IntN(int(lastDay-firstDay)+1))
	if first.opensTheBook() {
		first.expiration = lastDay - 10
	}
	return first
}

// opensTheBook is true of each company's first policy, which has a claim in the last month.
// Even the smallest book can then be valued there.
func (t *term) opensTheBook() bool { return t.number <= len(companies) }

func (u *underwriter) nextTerm(before term) term {
	t := term{policy: before.policy, line: before.line, form: before.form, effective: before.expiration}
	t.expiration = t.effective.monthsLater(t.term)
	t.cents = u.around(14_000 * t.term)
	days := int(t.expiration - t.effective)
	covered := days
	// One cancellation in ten is on the first day, and keeps a fee.
	cancelledAfter := min(u.random.IntN(days), days*u.random.IntN(10))
	switch {
	case u.chance(12) && t.effective+day(cancelledAfter) <= lastDay:
		covered = cancelledAfter
		t.ended = t.effective + day(covered)
		t.endReason = pick(u.random, "nonpayment", "company", "insured")
		t.cents = max(2500, t.cents*covered/days)
	case u.chance(6) && t.expiration <= lastDay:
		t.endReason = "nonrenewal"
	}

	if t.opensTheBook() {
		u.reportClaim(&t, claim{peril: "wind", loss: t.effective, reported: t.effective})
	}
	if covered > 0 && u.chance(14) {
		loss := t.effective + day(u.random.IntN(covered))
		peril := pick(u.random, "fire", "theft", "water", "water", "wind")
		u.reportClaim(&t, claim{peril: peril, loss: loss, reported: loss + pick[day](u.random, 0, 1, 2, 9, 100)})
	}
	if t.effective <= hailstorm && hailstorm < t.effective+day(covered) && u.chance(12) {
		u.reportClaim(&t, claim{peril: "hail", catastrophe: "HAIL24", loss: hailstorm, reported: hailstorm + day(u.random.IntN(100))})
	}
	return t
}

// reportClaim gives a claim its events, and adds it to the term. What lies in the book's future is left out.
func (u *underwriter) reportClaim(t *term, c claim) {
	if c.reported > lastDay {
		return
	}
	u.occurrences++
	c.identifier = fmt.Sprintf("C%09d", u.occurrences)
	today := c.reported
	record := func(kind string, cents int) {
		if today <= lastDay {
			c.events = append(c.events, event{on: today, kind: kind, cents: cents})
		}
		today += pick[day](u.random, 0, 0, 7, 30, 90, 240)
	}
	cost := u.around(900_000)
	record("reserve", cost)
	for range u.random.IntN(3) {
		paid := u.around(cost / 2)
		cost -= paid
		record("payment", paid)
		record("reserve", cost)
	}
	if u.chance(5) {
		record("payment", -u.around(50_000))
	}
	if u.chance(85) {
		record("close", 0)
		if u.chance(10) {
			record("reopen", 0)
			record("reserve", u.around(200_000))
		}
	}
	t.claims = append(t.claims, c)
}
