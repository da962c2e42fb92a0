package disclosure

import (
	"math"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
)

// Rule is what each figure must meet.
type Rule struct {
	// Subjects is the fewest that may stand behind it.
	Subjects int
	// Dominance is the largest share, in percent, that one of them may have.
	Dominance int
}

// DefaultRule holds where a carrier has set none.
var DefaultRule = Rule{Subjects: 5, Dominance: 85}

func (r Rule) share() float64 { return float64(r.Dominance) / 100 }

// IsSmall reports whether a declared count is under size. A count of zero describes
// nobody, and one that is no number cannot be shown to be large enough.
func IsSmall(count []byte, size int) bool {
	value, err := strconv.ParseFloat(string(count), 64)
	return err != nil || math.IsNaN(value) || value != 0 && math.Abs(value) < float64(size)
}

// Result is a sink that keeps a copy of what passes through it, to be measured.
type Result struct {
	rule  Rule
	specs []messages.ResultSpec
	next  session.Sink
	kept  recording

	// countAt is the place of the current set's declared count, or -1.
	countAt int
	// SmallCounts counts the rows whose declared count is under the minimum, and Uncounted numbers the sets that declare none.
	SmallCounts int
	Uncounted   []int

	// sets are made from kept once the result is whole.
	sets []*set
	// near names the earlier result that a figure differs from by too few subjects.
	near map[*figure]string
	// outcome says how far the measurement got. Its verdict is Cleared if it got to the end.
	outcome findings.Disclosure
}

// NewResult returns a sink that passes every row on to next.
func NewResult(rule Rule, specs []messages.ResultSpec, next session.Sink) *Result {
	r := &Result{rule: rule, specs: specs, next: next}
	r.LeaveUnchecked("it was not measured")
	return r
}

func (r *Result) spec(set int) messages.ResultSpec {
	if set < len(r.specs) {
		return r.specs[set]
	}
	return messages.ResultSpec{}
}

func columnAt(columns []messages.Column, name string) int {
	return slices.IndexFunc(columns, func(c messages.Column) bool { return name != "" && c.Name == name })
}

// BeginSet implements [session.Sink].
func (r *Result) BeginSet(columns []messages.Column) error {
	r.countAt = columnAt(columns, r.spec(len(r.kept.sets)).Count)
	_ = r.kept.BeginSet(columns) // It cannot fail.
	if r.countAt < 0 {
		r.Uncounted = append(r.Uncounted, len(r.kept.sets))
	}
	return r.next.BeginSet(columns)
}

// Row implements [session.Sink].
func (r *Result) Row(values [][]byte) error {
	if err := r.next.Row(values); err != nil {
		return err
	}
	if r.countAt >= 0 && IsSmall(values[r.countAt], r.rule.Subjects) {
		r.SmallCounts++
	}
	return r.kept.Row(values)
}

// Restart implements [session.Sink].
func (r *Result) Restart() error {
	*r = *NewResult(r.rule, r.specs, r.next)
	return r.next.Restart()
}

// HasRows reports whether a set, counted from 0, has any.
func (r *Result) HasRows(set int) bool {
	return set < len(r.kept.sets) && (r.kept.sets[set].count > 0 || r.kept.isTooLarge())
}

// IsTooLarge reports a result that can be neither measured nor suppressed.
func (r *Result) IsTooLarge() bool { return r.kept.isTooLarge() }

// LeaveUnchecked records why the result could not be measured, and forgets what was found so far.
func (r *Result) LeaveUnchecked(why string) {
	r.outcome = findings.Disclosure{Verdict: findings.Unchecked, Why: why}
	r.sets = nil
}

// MarkRowLevel records that a set, counted from 0, lists records one by one, so that there is nothing to measure.
func (r *Result) MarkRowLevel(set int) {
	r.outcome = findings.Disclosure{Verdict: findings.RowLevel, Why: "result set " + strconv.Itoa(set+1) + " lists records one by one"}
}

func (r *Result) isMeasured() bool { return r.outcome.Verdict == findings.Cleared }

// prepare makes the sets, unless they have been made.
func (r *Result) prepare() {
	if r.sets != nil || r.kept.isTooLarge() {
		return
	}
	for i, kept := range r.kept.sets {
		r.sets = append(r.sets, &set{rows: kept, spec: r.spec(i)})
	}
}

// keyedSets returns the sets, with keys chosen for those that no probe has had rows of.
func (r *Result) keyedSets() []*set {
	r.prepare()
	for _, s := range r.sets {
		s.chooseKeys(&rows{})
	}
	return r.sets
}
