package disclosure

import (
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/session"
)

// WriteUnblanked gives sink the result as the pattern made it.
func (r *Result) WriteUnblanked(sink session.Sink) error {
	for _, kept := range r.kept.sets {
		if err := sink.BeginSet(kept.columns); err != nil {
			return err
		}
		values := make([][]byte, len(kept.columns))
		for row := range kept.count {
			if err := sink.Row(kept.row(row, values)); err != nil {
				return err
			}
		}
	}
	return nil
}

// write gives the next sink the result again, with its blanks and remainders.
func (s *suppression) write() ([]messages.Suppression, error) {
	if err := s.next.Restart(); err != nil {
		return nil, err
	}
	var lacking []messages.Suppression
	for _, each := range s.sets {
		lacks, err := s.writeSet(each)
		if err != nil {
			return nil, err
		}
		lacking = append(lacking, lacks)
	}
	return lacking, nil
}

func (s *suppression) writeSet(of *set) (lacks messages.Suppression, err error) {
	if err := s.next.BeginSet(of.columns); err != nil {
		return lacks, err
	}
	values := make([][]byte, len(of.columns))
	sums := make([]messages.Sum, len(of.columns))
	for row := range of.count {
		of.row(row, values)
		before := lacks.Figures
		for place, f := range of.figuresOf(row) {
			if f.blanked {
				sums[place].Add(values[place])
				values[place] = nil
				lacks.Figures++
				if name := of.columns[place].Name; !slices.Contains(lacks.Columns, name) {
					lacks.Columns = append(lacks.Columns, name)
				}
			}
		}
		if lacks.Figures > before {
			lacks.Rows++
		}
		if err := s.next.Row(values); err != nil {
			return lacks, err
		}
	}
	remainder := s.remainderRow(of, sums)
	if remainder == nil {
		return lacks, nil
	}
	lacks.Remainder = true
	return lacks, s.next.Row(remainder)
}

// remainderRow is nil if it would have no sum to show.
func (s *suppression) remainderRow(of *set, sums []messages.Sum) [][]byte {
	values := make([][]byte, len(of.columns))
	hasSum := false
	for column, e := range s.remainders[of] {
		if e == nil || e.total.blanked {
			continue
		}
		place := of.figureColumns[column]
		values[place] = sums[place].Text()
		hasSum = hasSum || values[place] != nil
		if values[place] == nil {
			values[place] = []byte("0")
		}
	}
	if !hasSum {
		return nil
	}
	for _, place := range of.keyColumns {
		if of.columns[place].Type == "text" {
			values[place] = []byte(RemainderLabel)
		}
	}
	return values
}
