package script

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/edits"
)

// Valuation is what a call's arguments make of its pattern's [messages.Valuation].
type Valuation struct {
	// Date is zero where no losses are valued, and Before where the pattern names no end of its period.
	Date, Before time.Time
	// Company and State are empty where the call is for all.
	Company, State string
	// Year is 0 where the pattern names none.
	Year int
}

// LossesThrough is the last month whose losses are needed.
func (v Valuation) LossesThrough() string {
	if v.Date.IsZero() {
		return v.Before.AddDate(0, 0, -1).Format(edits.MonthLayout)
	}
	return v.Date.Format(edits.MonthLayout)
}

// PremiumsThrough is the last month whose premiums are needed.
func (v Valuation) PremiumsThrough() string {
	last := v.LossesThrough()
	if !v.Before.IsZero() {
		last = min(last, v.Before.AddDate(0, 0, -1).Format(edits.MonthLayout))
	}
	if v.Year != 0 {
		last = min(last, fmt.Sprintf("%04d-12", v.Year))
	}
	return last
}

// ValuationOf returns nil for a pattern that declares none, or whose dates are null in this call.
func ValuationOf(p *messages.Pattern, args messages.Arguments) (*Valuation, error) {
	if p.Valuation == nil {
		return nil, nil
	}
	if err := CheckArguments(p, args); err != nil {
		return nil, err
	}
	valueOf := func(name string) string {
		if value, given := args[name]; given {
			return value
		}
		if fallback := p.Params[name].Default; fallback != nil {
			return *fallback
		}
		return ""
	}
	dateOf := func(name string) (time.Time, error) {
		if valueOf(name) == "" {
			return time.Time{}, nil
		}
		return time.Parse(time.DateOnly, valueOf(name))
	}
	date, dateErr := dateOf(p.Valuation.Param)
	before, beforeErr := dateOf(p.Valuation.Before)
	year, yearErr := strconv.Atoi(cmp.Or(valueOf(p.Valuation.Year), "0"))
	if err := cmp.Or(dateErr, beforeErr, yearErr); err != nil || date.IsZero() && before.IsZero() {
		return nil, err
	}
	return &Valuation{Date: date, Before: before, Company: valueOf(p.Valuation.Company), State: valueOf(p.Valuation.State), Year: year}, nil
}

func checkValuation(p *messages.Pattern) error {
	if p.Valuation == nil {
		return nil
	}
	if p.Valuation.Param == "" && p.Valuation.Before == "" {
		return errors.New("valuation needs param, before or both")
	}
	for _, name := range []string{p.Valuation.Param, p.Valuation.Before} {
		if name != "" && p.Params[name].Type != messages.ParamDate {
			return &ParamError{name, "is a date of the valuation, and must be declared with the type date"}
		}
	}
	if year := p.Valuation.Year; year != "" && p.Params[year].Type != messages.ParamInteger {
		return &ParamError{year, "is the valuation's year, and must be declared with the type integer"}
	}
	for _, name := range []string{p.Valuation.Company, p.Valuation.State} {
		if _, declared := p.Params[name]; name != "" && !declared {
			return &ParamError{name, "narrows the valuation, and is not declared"}
		}
	}
	return nil
}
