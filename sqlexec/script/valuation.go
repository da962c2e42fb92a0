package script

import (
	"cmp"
	"strconv"
	"time"

	"github.com/datacall/datacall/messages"
)

// Valuation is what a call's arguments make of its pattern's [messages.Valuation].
type Valuation struct {
	Date time.Time
	// Company and State are empty where the call is for all.
	Company, State string
	// Year is 0 where the pattern names none.
	Year int
}

// ValuationOf returns nil for a pattern that declares none, or whose date is null in this call.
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
	written := valueOf(p.Valuation.Param)
	if written == "" {
		return nil, nil
	}
	date, err := time.Parse(time.DateOnly, written)
	if err != nil {
		return nil, err
	}
	year, err := strconv.Atoi(cmp.Or(valueOf(p.Valuation.Year), "0"))
	return &Valuation{Date: date, Company: valueOf(p.Valuation.Company), State: valueOf(p.Valuation.State), Year: year}, err
}

func checkValuation(p *messages.Pattern) error {
	if p.Valuation == nil {
		return nil
	}
	if p.Params[p.Valuation.Param].Type != messages.ParamDate {
		return &ParamError{p.Valuation.Param, "is the valuation's param, and must be declared with the type date"}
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
