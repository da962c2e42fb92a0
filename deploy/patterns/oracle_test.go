package patterns_test

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
)

// This file works each report out a second way: in exact fractions, month by month and day by day, with no SQL.

// record is a row of a generated book, by column.
type record map[string]string

func (r record) number(column string) *big.Rat {
	value, _ := new(big.Rat).SetString("0" + strings.TrimPrefix(r[column], "-"))
	if strings.HasPrefix(r[column], "-") {
		value.Neg(value)
	}
	return value
}

func (r record) key(columns ...string) string {
	var values []string
	for _, column := range columns {
		values = append(values, r[column])
	}
	return strings.Join(values, ",")
}

func (r record) isAsked(args messages.Arguments) bool {
	return (args["state"] == "" || args["state"] == r["state"]) && (args["company"] == "" || args["company"] == r["company_code"])
}

// sheet has each row's figures, by its key and their column.
type sheet map[string]map[string]*big.Rat

func (s sheet) cell(key, column string) *big.Rat {
	if s[key] == nil {
		s[key] = map[string]*big.Rat{}
	}
	if s[key][column] == nil {
		s[key][column] = new(big.Rat)
	}
	return s[key][column]
}

func (s sheet) add(key, column string, amount *big.Rat) {
	s.cell(key, column).Add(s.cell(key, column), amount)
}

func (s sheet) addIf(applies bool, key, column string, amount *big.Rat) {
	s.cell(key, column)
	if applies {
		s.add(key, column, amount)
	}
}

// lines writes the rows in the order of their keys. Columns that start with # are counts.
func (s sheet) lines(columns string) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		line := strings.ReplaceAll(key, " ", "")
		for column := range strings.FieldsSeq(columns) {
			earned := s.cell(key, "earned")
			switch {
			case column == "ratio" && earned.Sign() == 0:
				line += ","
			case column == "ratio":
				line += "," + new(big.Rat).Quo(s.cell(key, "incurred"), earned).FloatString(4)
			case column[0] == '#':
				line += "," + s.cell(key, column).FloatString(0)
			default:
				line += "," + strings.Replace(s.cell(key, column).FloatString(2), "-0.00", "0.00", 1)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

var one = big.NewRat(1, 1)

func share(amount *big.Rat, part, whole int) *big.Rat {
	return new(big.Rat).Mul(amount, big.NewRat(int64(part), int64(whole)))
}

func date(text string) time.Time {
	parsed, _ := time.Parse(time.DateOnly, text)
	return parsed
}

// transactions adds up premiums and losses under the key that keyOf gives each.
func transactions(records []record, args messages.Arguments, keyOf func(record) string) sheet {
	inWindow := func(day string) bool { return args["from"] <= day && day < args["to"] }
	figures := sheet{}
	occurrences := map[string]bool{}
	for _, r := range records {
		if !r.isAsked(args) {
			continue
		}
		key, code := keyOf(r), r["transaction_code"]
		figures.addIf(inWindow(r["accounting_date"]), key, "written", r.number("premium_amount"))
		months, _ := strconv.Atoi(r["months_covered"])
		isHouse := code == "1" && slices.Contains(strings.Fields("01 02 03 04 05 06 08 84 86"), r["policy_form"])
		for month := range months {
			isEarned := inWindow(date(r["accounting_date"]).AddDate(0, month, 0).Format(time.DateOnly))
			figures.addIf(isEarned, key, "earned", share(r.number("premium_amount"), 1, months))
			figures.addIf(isEarned, key, "cars", share(r.number("exposure"), 1, 12))
			figures.addIf(isEarned && isHouse, key, "houses", share(r.number("exposure"), 1, 12))
		}

		booked, valued := r["accounting_date"][:7], args["valued"][:7]
		if code != "2" && code != "3" || !inWindow(r["accident_date"]) || booked > valued {
			continue
		}
		figures.add(key, "#claims", r.number("claim_count"))
		figures.addIf(code == "2", key, "paid", r.number("loss_amount"))
		figures.addIf(code == "2" || booked == valued, key, "incurred", r.number("loss_amount"))
		occurrence := key + r.key("company_code", "occurrence_identifier")
		figures.addIf(!occurrences[occurrence], key, "#occurrences", one)
		occurrences[occurrence] = true
	}
	return figures
}

// reportingCode is padded on the left, so that codes sort as numbers.
func reportingCode(r record) string {
	codes := map[string]int{"1": 1, "9": 1, "2": 2, "3": 3, "4": 4, "5": 5, "6": 6, "X": 6, "Y": 6, "7": 7, "8": 8, "T": 8}
	code, listed := codes[r["coverage_code"]]
	switch {
	case !listed:
		code = 99
	case code >= 7:
		place := slices.Index([]string{"0", "2", "4", "5", "6"}, r["deductible_code"])
		code += 2 * ((place + 6) % 6)
	}
	return fmt.Sprintf("%2d", code)
}

// market is a generated market, with each claim's events in order.
type market struct {
	terms, claims []record
	events        map[string][]record
}

// standing plays a claim's events up to a day.
func (m market) standing(claim record, day string) (paid, incurred *big.Rat, closed bool) {
	paid = new(big.Rat)
	reserve := new(big.Rat)
	for _, event := range m.events[claim.key("company_code", "claim_identifier")] {
		if event["event_date"] > day {
			break
		}
		switch event["kind"] {
		case "payment":
			paid.Add(paid, event.number("amount"))
		case "reserve":
			reserve = event.number("amount")
		case "close":
			reserve, closed = new(big.Rat), true
		case "reopen":
			closed = false
		}
	}
	return paid, reserve.Add(reserve, paid), closed
}

func (m market) known(line, day string, args messages.Arguments) []record {
	return slices.DeleteFunc(slices.Clone(m.claims), func(c record) bool {
		return !c.isAsked(args) || c["reported_date"] > day || line != "" && c["line"] != line
	})
}

func (m market) homeowners(args messages.Arguments) (zips, perils sheet) {
	zips, perils = sheet{}, sheet{}
	year := args["year"]
	for _, term := range m.terms {
		if term.isAsked(args) && term["line"] == "homeowners" {
			zips.addTerm(term, year)
		}
	}
	for _, claim := range m.known("homeowners", args["valued"], args) {
		zips.cell(claim.key("state", "zip_code"), "paid")
		if claim["loss_date"][:4] != year {
			continue
		}
		paid, incurred, _ := m.standing(claim, args["valued"])
		for key, figures := range map[string]sheet{claim.key("state", "zip_code"): zips, claim.key("state", "zip_code", "peril"): perils} {
			figures.addIf(paid.Sign() > 0, key, "#paid", one)
			figures.add(key, "paid", paid)
			figures.add(key, "incurred", incurred)
		}
	}
	return zips, perils
}

func (s sheet) addTerm(term record, year string) {
	key, premium := term.key("state", "zip_code"), term.number("written_premium")
	end := term["end_date"]
	if end == "" {
		end = term["expiration_date"]
	}
	lastDay := date(year + "-12-31")
	days, daysInYear := 0, 0
	for day := date(term["effective_date"]); day.Before(date(end)); day = day.AddDate(0, 0, 1) {
		days++
		if day.Year() == lastDay.Year() {
			daysInYear++
		}
		if day.Equal(lastDay) {
			s.add(key, "#in_force", one)
			s.add(key, "coverage", term.number("coverage_amount"))
		}
	}
	isWritten := term["effective_date"][:4] == year
	s.addIf(isWritten, key, "written", premium)
	s.addIf(isWritten && days == 0, key, "earned", premium)
	s.add(key, "earned", share(premium, daysInYear, max(days, 1)))
	s.add(key, "houses", share(one, daysInYear, lastDay.YearDay()))
	s.addIf(end[:4] == year, key, "#"+term["end_reason"], one)
}

func (m market) catastrophe(args messages.Arguments) sheet {
	figures := sheet{}
	for _, claim := range m.known("", args["as_of"], args) {
		if claim["catastrophe_code"] != args["event"] {
			continue
		}
		key := claim.key("state", "zip_code")
		paid, incurred, closed := m.standing(claim, args["as_of"])
		figures.add(key, "#reported", one)
		figures.addIf(closed && paid.Sign() > 0, key, "#with", one)
		figures.addIf(closed && paid.Sign() <= 0, key, "#without", one)
		figures.addIf(!closed, key, "#open", one)
		figures.add(key, "paid", paid)
		figures.add(key, "incurred", incurred)
	}
	return figures
}

func (m market) triangle(args messages.Arguments) sheet {
	figures := sheet{}
	for _, claim := range m.known(args["line"], args["valued"], args) {
		accidentYear := date(claim["loss_date"]).Year()
		for year := accidentYear; fmt.Sprint(year, "-12-31") <= args["valued"]; year++ {
			yearEnd, key := fmt.Sprint(year, "-12-31"), fmt.Sprintf("%d,%d", accidentYear, 12*(year-accidentYear+1))
			paid, incurred, _ := m.standing(claim, yearEnd)
			figures.addIf(claim["reported_date"] <= yearEnd, key, "paid", paid)
			figures.addIf(claim["reported_date"] <= yearEnd, key, "incurred", incurred)
		}
	}
	return figures
}
