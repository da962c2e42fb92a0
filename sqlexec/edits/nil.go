package edits

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// MonthLayout is how a month is written.
const MonthLayout = "2006-01"

// NilPeriod is a person's word that there is nothing to load into a table for a month.
type NilPeriod struct {
	Table string `json:"table"`
	Month string `json:"month"`
	// Company and State are empty where it holds for all.
	Company string    `json:"company,omitempty"`
	State   string    `json:"state,omitempty"`
	Reason  string    `json:"reason"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
}

// Covers reports whether p speaks for this company and state.
func (p NilPeriod) Covers(company, state string) bool {
	return (p.Company == "" || p.Company == company) && (p.State == "" || p.State == state)
}

// MonthsOf returns the months of a period that is written as 2025, 2025-Q4 or 2025-12.
func MonthsOf(period string) ([]string, error) {
	parts := periodForm.FindStringSubmatch(period)
	if parts == nil {
		return nil, fmt.Errorf("the period is %.32q: write a year, a quarter or a month, as 2025, 2025-Q4 or 2025-12", period)
	}
	year := parts[1]
	quarter := parts[2]
	month := parts[3]
	if month != "" {
		return []string{period}, nil
	}
	var months []string
	for number := 1; number <= 12; number++ {
		if quarter == "" || quarter == strconv.Itoa((number+2)/3) {
			months = append(months, fmt.Sprintf("%s-%02d", year, number))
		}
	}
	return months, nil
}

var periodForm = regexp.MustCompile(`^(\d{4})(?:-[Qq]([1-4])|-(0[1-9]|1[0-2]))?$`)
