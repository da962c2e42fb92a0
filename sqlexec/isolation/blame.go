package isolation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/standin"
)

// blame picks the culprit among a record and those that it fails when joined to.
// Leaving out any of them would end the failure, but leaving out a lookup table's
// row for one bad transaction would take all its good ones along. So a partner is
// blamed only if it holds the offending value and no good record needs it.
// Otherwise the largest table's record is, which is the least to lose.
func (s *search) blame(r standin.Record, beside standin.Selection, others []*standin.Table) (suspect, error) {
	culprit := suspect{Record: r}
	failure, err := s.probe(beside.Adding(r), s.upTo)
	if failure == nil {
		return culprit, err
	}
	if holds, err := s.holdsOffendingValue(r, failure); holds || err != nil {
		return culprit, err
	}
	for _, table := range others {
		var partner standin.Record
		err := s.scan(table, func() standin.Selection { return beside.Adding(r) }, func(found standin.Record) error {
			partner = found
			return errFound
		})
		if err == nil {
			continue
		}
		if !errors.Is(err, errFound) {
			return culprit, err
		}
		beside = beside.With(table, standin.NoRecords)
		guilty, err := s.holdsOffendingValue(partner, failure)
		if guilty {
			guilty, err = s.addsOnlyFailures(partner, r.Table, beside)
		}
		if guilty || err != nil {
			return suspect{Record: partner}, err
		}
		culprit.partners, beside = append(culprit.partners, partner), beside.Adding(partner)
	}
	return culprit, nil
}

// addsOnlyFailures reports whether partner makes no difference to the result, once
// the records of table that fail with it are left out. Where those are too many
// to list, it judges by the part of the table that it has been through.
func (s *search) addsOnlyFailures(partner standin.Record, table *standin.Table, without standin.Selection) (bool, error) {
	if s.needed[partner.ID] {
		return false, nil
	}
	var failing []standin.Record
	part := standin.AllRecords
	err := s.scan(table, func() standin.Selection { return without.Adding(partner) }, func(found standin.Record) error {
		failing = append(failing, found)
		if len(failing) <= s.task.Limits.Excluded {
			return nil
		}
		var block int
		_, _ = fmt.Sscanf(found.CTID, "(%d,", &block) // Postgres wrote it.
		part = standin.BlockRange(0, block)
		return errFound
	})
	if err != nil && !errors.Is(err, errFound) {
		return false, err
	}
	without = without.With(table, part)
	without.Skipped = slices.Concat(without.Skipped, failing)
	present, err := s.fingerprint(without.Adding(partner))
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
func (s *search) fingerprint(on standin.Selection) (string, error) {
	var rows fingerprint
	s.QueueRewind(on.SQL())
	err := s.Play(s.Statements, &session.Output{Sink: &rows, Limits: s.task.Limits}, nil)
	var ending string
	if failure := session.RaisedByPostgres(err); failure != nil {
		ending, err = failure.Message, nil
	}
	return fmt.Sprint(rows.sum, ending), err
}

// holdsOffendingValue looks, in the columns that the pattern names, for a zero
// where it divided by one, or else for the value that the error quotes.
func (s *search) holdsOffendingValue(r standin.Record, failure *findings.PatternError) (bool, error) {
	var values []string
	for _, name := range r.Table.ColumnNames(true) {
		if s.Mentions(name) {
			values = append(values, "left("+sqltext.Name(name)+"::text, 200)")
		}
	}
	s.QueueRewind("")
	rows, err := session.QueryJSON[[]*string](s.Conn, fmt.Sprintf("SELECT to_json(ARRAY[%s]::text[]) FROM %s %s",
		strings.Join(values, ", "), s.RealName(r.Table.Relation), standin.WhereRecord(r)))
	return slices.ContainsFunc(slices.Concat(rows...), func(value *string) bool {
		if value == nil {
			return false
		}
		if failure.SQLState == fault.DivisionByZero {
			return isZero(*value)
		}
		return strings.Contains(failure.Message, `"`+*value+`"`)
	}), err
}
