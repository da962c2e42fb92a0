package messages

import (
	"fmt"
	"slices"
	"strings"
)

// Coverage says how the tables that a result read stood. Like [Omissions], it goes wherever the figures go.
type Coverage struct {
	// Invalid counts the records that break a rejecting edit and were not left out.
	Invalid int64 `json:"invalid,omitempty"`
	// Periods has an entry for each table that has a period column.
	Periods []Period `json:"periods,omitempty"`
}

// MaxMissingMonths bounds [Period.Missing], which one mistyped year could make very long.
const MaxMissingMonths = 600

// Period says which months a table has records for. Months are written as 2025-12.
type Period struct {
	Table string `json:"table"`
	Empty bool   `json:"empty,omitempty"`
	// First and Last are absent if no record has a date.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
	// Missing are the months between those that have no record: the latest [MaxMissingMonths], in order.
	Missing []string `json:"missing,omitempty"`
	// Nil are the months for which the carrier has recorded that there is nothing to load. They are not missing.
	Nil []string `json:"nil,omitempty"`
}

// MissingQuarters returns the calendar quarters, such as 2025-Q3, that have all their months missing.
func (p Period) MissingQuarters() []string {
	var quarters []string
	for _, month := range p.Missing {
		year, number, _ := strings.Cut(month, "-")
		for i, months := range quarterMonths {
			if number == months[0] && slices.Contains(p.Missing, year+"-"+months[1]) && slices.Contains(p.Missing, year+"-"+months[2]) {
				quarters = append(quarters, fmt.Sprintf("%s-Q%d", year, i+1))
			}
		}
	}
	return quarters
}

var quarterMonths = [4][3]string{{"01", "02", "03"}, {"04", "05", "06"}, {"07", "08", "09"}, {"10", "11", "12"}}

// String describes the months in words.
func (p Period) String() string {
	var text string
	switch {
	case p.Empty:
		text = p.Table + " is empty"
	case p.First == "":
		text = p.Table + " has no record with a date"
	default:
		text = fmt.Sprintf("%s has %s to %s", p.Table, p.First, p.Last)
	}
	if len(p.Missing) > 0 {
		text += ", without " + abridged(p.Missing)
	}
	if len(p.Nil) > 0 {
		text += "; there is nothing to load for " + abridged(p.Nil)
	}
	return text
}

// Doubts are the reasons, in words, why a person must look before the result leaves.
func (c Coverage) Doubts() []string {
	var doubts []string
	if c.Invalid > 0 {
		doubts = append(doubts, fmt.Sprintf("its tables have records that break a rejecting edit, and were not left out (%d)", c.Invalid))
	}
	for _, period := range c.Periods {
		if period.Empty && len(period.Nil) == 0 {
			doubts = append(doubts, period.Table+" is empty")
		}
		if quarters := period.MissingQuarters(); len(quarters) > 0 {
			doubts = append(doubts, fmt.Sprintf("%s has no record for %s", period.Table, abridged(quarters)))
		}
	}
	return doubts
}

func abridged(periods []string) string {
	const most = 12
	if len(periods) <= most {
		return strings.Join(periods, ", ")
	}
	return fmt.Sprintf("%s and %d earlier", strings.Join(periods[len(periods)-most:], ", "), len(periods)-most)
}
