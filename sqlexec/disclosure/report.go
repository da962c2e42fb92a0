package disclosure

import (
	"fmt"
	"iter"
	"strings"

	"github.com/datacall/datacall/sqlexec/findings"
)

// maxListedCells bounds the cells that a report names. All are counted.
const maxListedCells = 1000

// Flag adds what a comparison of the result's own prints has found.
func (r *Result) Flag(compared *Comparison) {
	near := compared.Near()
	r.near = map[*figure]string{}
	place := 0
	for _, f := range r.printed() {
		if name, found := near[place]; found {
			r.near[f] = name
		}
		place++
	}
}

// shortfall is a figure that falls short, or a row that does and has no figure to blame.
type shortfall struct {
	set, row int
	// figure is nil for a row.
	figure *figure
	column int
	cause  findings.Cause
}

func (r *Result) shortfalls() iter.Seq[shortfall] {
	return func(yield func(shortfall) bool) {
		for number, s := range r.keyedSets() {
			for row := range s.count {
				for _, short := range r.shortfallsIn(s, row) {
					short.set, short.row = number, row
					if !yield(short) {
						return
					}
				}
			}
		}
	}
}

func (r *Result) shortfallsIn(s *set, row int) (found []shortfall) {
	rowCause := r.causeOfRow(s, row)
	for place, f := range s.figuresOf(row) {
		cause := r.causeOf(f)
		if cause == "" && !f.describesNobody() {
			cause = rowCause
		}
		if cause != "" {
			found = append(found, shortfall{figure: f, column: place, cause: cause})
		}
	}
	if found == nil && rowCause != "" {
		return []shortfall{{cause: rowCause}}
	}
	return found
}

// describesNobody reports a null, or a zero that no subject is behind.
func (f *figure) describesNobody() bool { return f.value == 0 && f.support == 0 }

func (r *Result) causeOfRow(s *set, row int) findings.Cause {
	if r.isMeasured() && s.groupOf(row).standing != cleared {
		return findings.FewSubjects
	}
	if count, declared := s.declaredCount(row); declared && IsSmall(count, r.rule.Subjects) {
		return findings.SmallCount
	}
	return ""
}

func (r *Result) causeOf(f *figure) findings.Cause {
	switch {
	case !r.isMeasured():
		return ""
	case f.standing == dominated:
		return findings.Dominated
	case f.standing == oneValue:
		return findings.OneValue
	case f.standing != cleared:
		return findings.FewSubjects
	case r.near[f] != "":
		return findings.SmallDifference
	}
	return ""
}

// hasFindings is false where nothing can fall short: the result was not measured, and declares no small count.
func (r *Result) hasFindings() bool { return r.isMeasured() || r.SmallCounts > 0 }

// Report says what has been found, and what has been blanked.
func (r *Result) Report() *findings.Disclosure {
	report := r.outcome
	report.Subjects, report.Dominance = r.rule.Subjects, r.rule.Dominance
	if !r.hasFindings() {
		return &report
	}
	for short := range r.shortfalls() {
		report.Short++
		if len(report.Cells) < maxListedCells {
			report.Cells = append(report.Cells, r.describe(short))
		}
	}
	for _, s := range r.sets {
		report.Figures += len(s.figures)
		for i := range s.figures {
			if s.figures[i].blanked {
				report.Blanked++
			}
		}
	}
	if report.Verdict == findings.Cleared && report.Short > 0 {
		report.Verdict = findings.Flagged
	}
	return &report
}

func (r *Result) describe(short shortfall) findings.ShortCell {
	s := r.sets[short.set]
	var keys []string
	for _, place := range s.keyColumns {
		keys = append(keys, fmt.Sprintf("%s=%.40s", s.columns[place].Name, s.value(short.row, place)))
	}
	cell := findings.ShortCell{Set: short.set + 1, Row: short.row + 1, Cause: short.cause}
	cell.Keys = fmt.Sprintf("%.200s", strings.Join(keys, " "))
	if short.figure != nil {
		cell.Column = s.columns[short.column].Name
		cell.Earlier = r.near[short.figure]
		cell.Blanked = short.figure.blanked
	}
	return cell
}
