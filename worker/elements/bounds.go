package elements

import (
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/worker/model"
)

// bound is another element, whose answer for the same identifiers limits an element's.
type bound struct {
	element string
	// broken is the result of comparing the two answers that passes the limit.
	broken  int
	wording string
}

func boundsOf(e model.Element) (bounds []bound) {
	if e.AtLeast != "" {
		bounds = append(bounds, bound{e.AtLeast, -1, "under"})
	}
	if e.AtMost != "" {
		bounds = append(bounds, bound{e.AtMost, +1, "over"})
	}
	return bounds
}

// checkBounds refuses a bound that could never be compared with its element.
func (r *revision) checkBounds() {
	for _, p := range r.proposals {
		for _, limit := range boundsOf(p.Element) {
			if r.catalog[limit.element] == nil || limit.element == p.Name {
				r.found.Add("%s: %s is to be checked against %s, which is no other element of the catalog", p.place, p.Name, limit.element)
				continue
			}
			other := r.catalog.Latest(limit.element)
			alike := isNumeric(p.Element) && isNumeric(other) || p.Type == model.Date && other.Type == model.Date
			if !alike || other.Formula != "" || GroupOf(other) != GroupOf(p.Element) {
				r.found.Add(
					"%s: %s can be checked against %s only if both are collected, with the same identifiers, as numbers or as dates",
					p.place,
					p.Name,
					other.Name,
				)
			}
		}
	}
}

// checkBounds rejects each answer that passes a bound. Only answers that are good in themselves are compared.
func (s *sheet) checkBounds() {
	problems := map[int]string{}
	for _, asked := range s.asked {
		for _, limit := range boundsOf(asked.Element) {
			other := s.asked[limit.element]
			if other == nil {
				continue
			}
			for key, at := range asked.filled {
				otherAt, answered := other.filled[key]
				if !answered || s.cells[at].problem+s.cells[otherAt].problem != "" {
					continue
				}
				if compareAnswers(asked.Element, s.cells[at].value, other.Element, s.cells[otherAt].value) == limit.broken {
					problems[at] = fmt.Sprintf("is %s the %s of %s", limit.wording, other.Name, s.cells[otherAt].place)
				}
			}
		}
	}
	for at, problem := range problems {
		s.cells[at].problem = problem
	}
}

// compareAnswers compares numbers in their base units. Dates are spelled so that they sort.
func compareAnswers(e model.Element, value string, other model.Element, otherValue string) int {
	if e.Type == model.Date {
		return strings.Compare(value, otherValue)
	}
	inBaseUnits := func(of model.Element, number string) decimal.Decimal {
		return decimal.RequireFromString(number).Mul(decimal.RequireFromString(ScaleOf(of)))
	}
	return inBaseUnits(e, value).Cmp(inBaseUnits(other, otherValue))
}
