package node

import (
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
)

// Shortfalls name the carriers in a sum whose stores may lack data, which would look like less business.
type Shortfalls struct {
	// Empty have a table with no record, Gaps one with months missing, and
	// EndsEarly one whose last month is before another carrier's.
	Empty, Gaps, EndsEarly []Remark
	// Invalid counted records that break a rejecting edit.
	Invalid []Remark
	// Unreported gave no months for a table that another carrier did.
	Unreported []Remark
}

func findShortfalls(deliveries []*Delivery) (found Shortfalls) {
	var tables []string
	latest := map[string]string{}
	for _, d := range deliveries {
		for _, period := range d.Periods {
			if !slices.Contains(tables, period.Table) {
				tables = append(tables, period.Table)
			}
			latest[period.Table] = max(latest[period.Table], period.Last)
		}
	}
	for _, d := range deliveries {
		org := d.Manifest.Org
		if d.Invalid > 0 {
			found.Invalid = append(found.Invalid, Remark{org, fmt.Sprint(d.Invalid)})
		}
		for _, table := range tables {
			at := slices.IndexFunc(d.Periods, func(period messages.Period) bool { return period.Table == table })
			if at < 0 {
				found.Unreported = append(found.Unreported, Remark{org, table})
				continue
			}
			found.weigh(org, d.Periods[at], latest[table])
		}
	}
	return found
}

// weigh counts a month with nothing to load as one that the carrier has accounted for.
func (s *Shortfalls) weigh(org string, period messages.Period, latest string) {
	if period.Last == "" {
		s.Empty = append(s.Empty, Remark{org, period.String()})
		return
	}
	if len(period.Missing) > 0 {
		s.Gaps = append(s.Gaps, Remark{org, period.String()})
	}
	if period.Last < latest && !slices.Contains(period.Nil, latest) {
		text := fmt.Sprintf("%s ends in %s, and another carrier's in %s", period.Table, period.Last, latest)
		s.EndsEarly = append(s.EndsEarly, Remark{org, text})
	}
}
