package disclosure

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

// AllKinds is the [Part.Kind] that takes every table's subjects at once.
const AllKinds = -1

// Part is some of the subjects of one kind, with all of those of any other. Tables that share their subjects are of one kind.
type Part struct {
	Kind int
	// Buckets are numbered among Of, which is [Coarse] or [Fine].
	Buckets []int
	Of      int
}

// Prober runs a pattern again, in the snapshot of its result. Nothing from such a run ever leaves.
type Prober interface {
	// Kinds counts the kinds of subject in the tables that were read.
	Kinds() int
	// ByRecord lists the tables that name no subject, in which each record is its own.
	ByRecord() []string
	// Occupied lists the buckets that have a subject of the kind.
	Occupied(kind, of int) ([]int, error)
	// Probe runs the pattern on a part. It returns [ErrFailsOnPart] for an error that comes of the records chosen.
	Probe(part Part, sink session.Sink) error
}

var (
	// ErrFailsOnPart costs a measurement one probe's evidence.
	ErrFailsOnPart = errors.New("the pattern fails on part of its data")
	// ErrOutOfTime ends a measurement. What was not cleared by then stays flagged.
	ErrOutOfTime = errors.New("it could not be measured within limits.disclosure_time")
)

// Unmeasurable is why a pattern cannot be measured at all.
type Unmeasurable string

func (u Unmeasurable) Error() string { return string(u) }

const errDoesNotRepeat Unmeasurable = "the pattern gives another result each time that it runs"

// maxIdleWork bounds the time that one round of probes may spend on what the pattern does whatever its data.
const maxIdleWork = 30 * time.Second

// NeedsProbes is false for a result that has no rows, or is too large to measure.
func (r *Result) NeedsProbes() bool { return r.kept.values > 0 && !r.kept.isTooLarge() }

// Measure judges each figure. The prober is nil for a result that has no subjects or needs no probes.
// It returns only the prober's own errors, after which the result is unchecked.
func (r *Result) Measure(prober Prober) error {
	if r.kept.isTooLarge() {
		r.LeaveUnchecked(fmt.Sprintf("it is too large: the limit is %s figures", humanize.Comma(MaxFigures)))
		return nil
	}
	r.prepare()
	m := &measurement{Result: r, prober: prober}
	err := m.run()
	_, unmeasurable := errors.AsType[Unmeasurable](err)
	switch {
	case err == nil, errors.Is(err, ErrOutOfTime) && m.hasFirstRound:
		r.outcome = findings.Disclosure{Verdict: findings.Cleared, Probes: m.probes}
		if prober != nil {
			r.outcome.ByRecord = prober.ByRecord()
		}
		return nil
	case unmeasurable, errors.Is(err, ErrOutOfTime):
		r.LeaveUnchecked(err.Error())
		return nil
	}
	r.LeaveUnchecked("the measurement broke off")
	return err
}

type measurement struct {
	*Result
	prober Prober
	probes int

	// kind is that of the subjects being probed.
	kind        int
	baseIsKnown bool
	// idleTime is how long the pattern takes on no subjects.
	idleTime      time.Duration
	hasFirstRound bool
}

func (m *measurement) run() error {
	if m.prober == nil {
		m.clearOpen()
		return nil
	}
	kinds := m.prober.Kinds()
	m.kind = AllKinds
	if err := m.judgeAlone(); err != nil {
		return err
	}
	if kinds == 1 {
		return m.judgeWithout()
	}
	return m.judgeByKind(kinds)
}

// judgeByKind is for tables that are joined across their subjects, which part when both are cut
// into buckets. What is undecided must then pass for each kind, with the other tables whole.
func (m *measurement) judgeByKind(kinds int) error {
	if !m.showsAJoin() || !m.reopen(func(s standing) bool { return s == undecided }) {
		return nil
	}
	for kind := range kinds {
		m.kind = kind
		if err := m.judgeAlone(); err != nil {
			m.doubtOpen()
			return err
		}
		if err := m.judgeWithout(); err != nil {
			m.doubtOpen()
			return err
		}
		if kind == kinds-1 || !m.reopen(func(s standing) bool { return s == cleared }) {
			break
		}
	}
	return nil
}

// showsAJoin is false if every figure is decided, and each row appeared in some bucket alone.
func (m *measurement) showsAJoin() bool {
	for f := range m.openFigures() {
		if f.standing == undecided {
			return true
		}
	}
	for g := range m.openGroups() {
		if g.standing == undecided && g.appearsIn.count() == 0 {
			return true
		}
	}
	return false
}

// reopen keeps open, and starts afresh on, the open rows and figures whose standing is wanted. It reports whether there are any.
func (m *measurement) reopen(wanted func(standing) bool) (found bool) {
	for g := range m.openGroups() {
		if wanted(g.standing) {
			*g = group{open: true}
			found = true
		} else {
			g.open = false
		}
	}
	for f := range m.openFigures() {
		if wanted(f.standing) {
			*f = figure{value: f.value, places: f.places, print: f.print, open: true}
			found = true
		} else {
			f.open = false
		}
	}
	return found
}

func (m *measurement) clearOpen() { m.setOpen(cleared) }

// doubtOpen is for what has passed for only some kinds of subject.
func (m *measurement) doubtOpen() { m.setOpen(undecided) }

func (m *measurement) setOpen(to standing) {
	for g := range m.openGroups() {
		g.standing = to
	}
	for f := range m.openFigures() {
		f.standing = to
	}
}

func (m *measurement) openGroups() iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for _, s := range m.keyedSets() {
			for _, row := range s.firstRow {
				if s.groups[row].open && !yield(&s.groups[row]) {
					return
				}
			}
		}
	}
}

func (m *measurement) openFigures() iter.Seq[*figure] {
	return func(yield func(*figure) bool) {
		for _, s := range m.keyedSets() {
			for i := range s.figures {
				if s.figures[i].open && !yield(&s.figures[i]) {
					return
				}
			}
		}
	}
}

// probe returns nil sets if the pattern fails on the part, or gives a result of another shape.
func (m *measurement) probe(of int, chosen ...int) ([]*rows, error) {
	m.probes++
	var probed recording
	err := m.prober.Probe(Part{Kind: m.kind, Buckets: chosen, Of: of}, &probed)
	if errors.Is(err, ErrFailsOnPart) {
		return nil, nil
	}
	sameShape := slices.EqualFunc(m.sets, probed.sets, func(s *set, theirs *rows) bool { return len(s.columns) == len(theirs.columns) })
	if err != nil || !sameShape || probed.isTooLarge() {
		return nil, err
	}
	return probed.sets, nil
}

func (m *measurement) checkAffordable(probes int) error {
	if time.Duration(probes)*m.idleTime > maxIdleWork {
		return fmt.Errorf("%w: the pattern is slow even on no data", ErrOutOfTime)
	}
	return nil
}
