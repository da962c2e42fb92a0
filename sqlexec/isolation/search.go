package isolation

import (
	"errors"
	"maps"
	"slices"

	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/standin"
)

const (
	// A large table is first cut into slices, because halving it from the top would
	// read the records around each bad one again at every level.
	maxSlices      = 64
	minSliceBlocks = 64
	// slack is how many more suspects and dead ends than the limit on excluded
	// records a search puts up with, since some are cleared later.
	slack = 10
)

var (
	errTooManySuspects = errors.New("too many suspects")
	errFound           = errors.New("found")
)

// search looks for the records behind one failure.
type search struct {
	*isolation
	// upTo counts the statements that a probe runs: the later ones never had their turn.
	upTo     int
	deadEnds int
	// needed are the IDs of joined records that good records have been seen to need.
	needed map[string]bool
}

func newSearch(iso *isolation) *search {
	return &search{isolation: iso, upTo: iso.Position(iso.task.Failure) + 1, needed: map[string]bool{}}
}

func (s *search) fails(on standin.Selection) (bool, error) {
	failure, err := s.probe(on, s.upTo)
	return failure != nil, err
}

// failingAlone keeps the records on which the pattern fails with no others.
func (s *search) failingAlone(records []standin.Record) ([]standin.Record, error) {
	if failed, err := s.fails(s.nothing()); failed || err != nil {
		return nil, err
	}
	var failing []standin.Record
	for _, r := range records {
		failed, err := s.fails(s.nothing().Adding(r))
		if err != nil {
			return nil, err
		}
		if failed {
			failing = append(failing, r)
		}
	}
	return failing, nil
}

// find adds at least one suspect, unless the failure does not recur, or gives a verdict.
func (s *search) find() error {
	if failed, err := s.fails(s.nothing()); err != nil {
		return err
	} else if failed {
		return standin.Verdict("the pattern fails on no rows as well")
	}
	known := len(s.suspects)
	for _, step := range []func() error{s.eachTableAlone, s.tablesTogether} {
		if err := step(); errors.Is(err, errTooManySuspects) {
			return s.tooMany()
		} else if err != nil || len(s.suspects) > known {
			return err
		}
	}
	return s.explainNone()
}

func (s *search) explainNone() error {
	s.QueueRewind(s.everything().SQL())
	err := s.Play(s.Statements[:s.upTo], nil, nil)
	switch failure := session.RaisedByPostgres(err); {
	case failure.IsDataError():
		return errNoSingleRecord
	case failure != nil:
		return standin.Verdict("the pattern cannot run on filtered views of its tables (" + failure.Message + ")")
	}
	return err
}

const errNoSingleRecord standin.Verdict = "no single record fails the pattern, only several together"

// eachTableAlone keeps the other tables empty, which makes probes cheap, and a
// bad record in one table no obstacle to searching another.
func (s *search) eachTableAlone() error {
	for _, table := range s.tables {
		known := len(s.suspects)
		err := s.scan(table, s.nothing, s.suspectAlone)
		if errors.Is(err, errTooManySuspects) {
			err = s.scanAmongOthers(table, known)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scanAmongOthers is for records that may have failed only for want of the other
// tables, as in a division by their count. It starts again from the first known suspects.
func (s *search) scanAmongOthers(table *standin.Table, known int) error {
	if failed, err := s.fails(s.everything().With(table, standin.NoRecords)); err != nil {
		return err
	} else if failed {
		return errTooManySuspects
	}
	s.suspects = s.suspects[:known]
	return s.scan(table, s.everything, s.suspectAlone)
}

func (s *search) isSuspect(r standin.Record) bool {
	return slices.ContainsFunc(s.suspects, func(known suspect) bool { return known.ID == r.ID })
}

func (s *search) suspectAlone(r standin.Record) error { return s.suspect(suspect{Record: r}) }

func (s *search) suspect(found suspect) error {
	if !s.cleared[found.ID] && !s.isSuspect(found.Record) {
		s.suspects = append(s.suspects, found)
	}
	if len(s.suspects) > 2*s.task.Limits.Excluded+slack {
		return errTooManySuspects
	}
	return nil
}

// tablesTogether is for a record that fails only when it is joined. It searches
// the largest of the tables that the failure needs, with the rest of those whole.
func (s *search) tablesTogether() error {
	needed, err := s.neededTables()
	if err != nil || len(needed) < 2 {
		return err
	}
	whole := func() standin.Selection {
		on := s.nothing()
		for _, table := range needed {
			on = on.With(table, standin.AllRecords)
		}
		return on
	}
	return s.scan(needed[0], whole, func(r standin.Record) error {
		culprit, err := s.blame(r, whole().With(needed[0], standin.NoRecords), needed[1:])
		if err != nil {
			return err
		}
		return s.suspect(culprit)
	})
}

// neededTables returns tables that fail together, none of which can be spared.
func (s *search) neededTables() ([]*standin.Table, error) {
	on := s.everything()
	if failed, err := s.fails(on); !failed {
		return nil, err
	}
	var scanned session.Reads
	s.QueueRewind("")
	scanned.QueueScanned(s.Transaction)
	if err := s.Sync(); err != nil {
		return nil, err
	}
	read := scanned.In(s.Role.Schemas.Base)
	maps.DeleteFunc(on.Extents, func(table *standin.Table, _ standin.Extent) bool { return !slices.Contains(read, table.Name) })
	var needed []*standin.Table
	for _, table := range s.tables {
		if on.Extents[table] != standin.AllRecords {
			continue
		}
		switch failed, err := s.fails(on.With(table, standin.NoRecords)); {
		case err != nil:
			return nil, err
		case failed:
			on = on.With(table, standin.NoRecords)
		default:
			needed = append(needed, table)
		}
	}
	return needed, nil
}

// scan calls found for each record of table that fails on its own beside the
// other tables' part of a selection, which is asked for anew as suspects are added.
func (s *search) scan(table *standin.Table, beside func() standin.Selection, found func(standin.Record) error) error {
	inBlock := func(block int) error {
		records, err := s.RecordsIn(table, block)
		if err != nil {
			return err
		}
		records = slices.DeleteFunc(records, s.isSuspect)
		fails := func(from, to int) (bool, error) {
			return s.fails(beside().With(table, standin.NoRecords).Adding(records[from:to]...))
		}
		return bisect(0, len(records), fails, func(i int, tried bool) error {
			if !tried {
				if failed, err := fails(i, i+1); err != nil {
					return err
				} else if !failed {
					return s.deadEnd()
				}
			}
			return found(records[i])
		})
	}
	fails := func(from, to int) (bool, error) { return s.fails(beside().With(table, standin.BlockRange(from, to))) }
	size := max(minSliceBlocks, (table.Blocks+maxSlices-1)/maxSlices)
	for from := 0; from < table.Blocks; from += size {
		to := min(from+size, table.Blocks)
		failed, err := fails(from, to)
		if failed {
			err = bisect(from, to, fails, func(block int, _ bool) error { return inBlock(block) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deadEnd notes a group that fails while its records pass. Without a bound, a
// pattern that fails on any two records would be tried on every one.
func (s *search) deadEnd() error {
	s.deadEnds++
	if s.deadEnds > s.task.Limits.Excluded+slack {
		return errNoSingleRecord
	}
	return nil
}

// bisect narrows a range that is taken to fail down to single items. Where its
// first half passes, the second is taken to fail without a probe, and an item that
// is reached in that way has not been tried.
func bisect(from, to int, fails func(from, to int) (bool, error), item func(i int, tried bool) error) error {
	var narrow func(from, to int, tried bool) error
	narrow = func(from, to int, tried bool) error {
		if to-from == 1 {
			return item(from, tried)
		}
		middle := (from + to) / 2
		firstFails, err := fails(from, middle)
		if err != nil {
			return err
		}
		if !firstFails {
			return narrow(middle, to, false)
		}
		if err := narrow(from, middle, true); err != nil {
			return err
		}
		if secondFails, err := fails(middle, to); !secondFails {
			return err
		}
		return narrow(middle, to, true)
	}
	if from == to {
		return nil
	}
	return narrow(from, to, false)
}
