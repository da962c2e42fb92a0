package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const divisionByZero = "22012"

// blame picks the culprit among a record and those that it fails when joined to.
// Leaving out any of them would end the failure, but leaving out a lookup table's
// row for one bad transaction would take all its good ones along. So it goes by who
// holds the offending value, and failing that takes the largest table's record,
// which is the least to lose.
func (s *search) blame(r record, beside selection, others []*filteredTable) (suspect, error) {
	culprit := suspect{record: r}
	on := beside.adding(r)
	failure, err := s.probe(on, s.upTo)
	if failure == nil {
		return culprit, err
	}
	if holds, err := s.holdsOffendingValue(r, failure); holds || err != nil {
		return culprit, err
	}
	for _, table := range others {
		var partner record
		err := s.scan(table, func() selection { return on }, func(found record) error {
			partner = found
			return errFound
		})
		if err == nil {
			continue
		}
		if !errors.Is(err, errFound) {
			return culprit, err
		}
		if holds, err := s.holdsOffendingValue(partner, failure); holds || err != nil {
			return suspect{record: partner}, err
		}
		culprit.partners, on = append(culprit.partners, partner), on.with(table, noRecords).adding(partner)
	}
	return culprit, nil
}

// holdsOffendingValue looks, in the columns that the pattern names, for a zero
// where it divided by one, or else for the value that the error quotes.
func (s *search) holdsOffendingValue(r record, failure *PatternError) (bool, error) {
	var values []string
	for _, name := range r.table.columnNames(true) {
		if s.mentions(name) {
			values = append(values, "left("+quoteName(name)+"::text, 200)")
		}
	}
	s.queueRewind("")
	rows, err := queryJSON[[]*string](s.session, fmt.Sprintf("SELECT to_json(ARRAY[%s]::text[]) FROM %s %s",
		strings.Join(values, ", "), s.realName(r.table.relation), whereRecord(r)))
	return slices.ContainsFunc(slices.Concat(rows...), func(value *string) bool {
		if value == nil {
			return false
		}
		if failure.SQLState == divisionByZero {
			number, err := strconv.ParseFloat(*value, 64)
			return err == nil && number == 0
		}
		return strings.Contains(failure.Message, `"`+*value+`"`)
	}), err
}

func (s *search) mentions(column string) bool {
	in := func(sql string) bool { return strings.Contains(strings.ToLower(sql), strings.ToLower(column)) }
	for _, r := range s.catalog {
		if in(r.Definition) {
			return true
		}
	}
	for _, statement := range s.statements[:s.upTo] {
		if in(statement.Text) {
			return true
		}
	}
	return false
}
