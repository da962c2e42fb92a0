package sqlexec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
)

// blame picks the culprit among a record and those that it fails when joined to.
// Leaving out any of them would end the failure, but leaving out a lookup table's
// row for one bad transaction would take all its good ones along. So a partner is
// blamed only if it holds the offending value and no good record needs it.
// Otherwise the largest table's record is, which is the least to lose.
func (s *search) blame(r record, beside selection, others []*filteredTable) (suspect, error) {
	culprit := suspect{record: r}
	failure, err := s.probe(beside.adding(r), s.upTo)
	if failure == nil {
		return culprit, err
	}
	if holds, err := s.holdsOffendingValue(r, failure); holds || err != nil {
		return culprit, err
	}
	for _, table := range others {
		var partner record
		err := s.scan(table, func() selection { return beside.adding(r) }, func(found record) error {
			partner = found
			return errFound
		})
		if err == nil {
			continue
		}
		if !errors.Is(err, errFound) {
			return culprit, err
		}
		beside = beside.with(table, noRecords)
		guilty, err := s.holdsOffendingValue(partner, failure)
		if guilty {
			guilty, err = s.addsOnlyFailures(partner, r.table, beside)
		}
		if guilty || err != nil {
			return suspect{record: partner}, err
		}
		culprit.partners, beside = append(culprit.partners, partner), beside.adding(partner)
	}
	return culprit, nil
}

// addsOnlyFailures reports whether partner makes no difference to the result, once
// the records of table that fail with it are left out. Where those are too many
// to list, it judges by the part of the table that it has been through.
func (s *search) addsOnlyFailures(partner record, table *filteredTable, without selection) (bool, error) {
	if s.needed[partner.ID] {
		return false, nil
	}
	var failing []record
	part := allRecords
	err := s.scan(table, func() selection { return without.adding(partner) }, func(found record) error {
		if failing = append(failing, found); len(failing) <= s.run.sandbox.limits.Excluded {
			return nil
		}
		var block int
		_, _ = fmt.Sscanf(found.CTID, "(%d,", &block) // Postgres wrote it.
		part = blockRange(0, block)
		return errFound
	})
	if err != nil && !errors.Is(err, errFound) {
		return false, err
	}
	without = without.with(table, part)
	without.skipped = slices.Concat(without.skipped, failing)
	present, err := s.fingerprint(without.adding(partner))
	if err != nil {
		return false, err
	}
	absent, err := s.fingerprint(without)
	s.needed[partner.ID] = present != absent
	return present == absent, err
}

// fingerprint tells one result from another, whatever the order of their rows.
type fingerprint struct {
	sum     uint64
	encoded []byte
}

func (*fingerprint) BeginSet([]messages.Column) error { return nil }
func (*fingerprint) Restart() error                   { return nil }

func (f *fingerprint) Row(values [][]byte) error {
	f.encoded = messages.AppendRow(f.encoded[:0], values)
	f.sum += xxh3.Hash(f.encoded)
	return nil
}

// fingerprint runs the whole pattern. An error of the pattern's counts as part of its result.
func (s *search) fingerprint(on selection) (string, error) {
	var rows fingerprint
	s.queueRewind(on.sql())
	err := s.play(s.statements, &output{sink: &rows, limits: s.run.sandbox.limits}, nil)
	var ending string
	if failure := raisedByPostgres(err); failure != nil {
		ending, err = failure.Message, nil
	}
	return fmt.Sprint(rows.sum, ending), err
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
			return isZero(*value)
		}
		return strings.Contains(failure.Message, `"`+*value+`"`)
	}), err
}

func (s *stage) mentions(column string) bool {
	in := func(sql string) bool { return strings.Contains(strings.ToLower(sql), strings.ToLower(column)) }
	for _, name := range s.used {
		if in(s.catalog[name].Definition) {
			return true
		}
	}
	for _, statement := range s.statements {
		if in(statement.Text) {
			return true
		}
	}
	return false
}
