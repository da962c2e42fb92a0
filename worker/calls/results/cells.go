package results

import (
	"cmp"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/session"
)

// CellAction is what becomes of a figure that falls short.
type CellAction string

// The cell actions. Either way the result waits for a person.
const (
	// CellHold, the default, keeps the figure.
	CellHold CellAction = "hold"
	// CellSuppress blanks it.
	CellSuppress CellAction = "suppress"
)

// MinCell is what each figure of a result must meet. A zero takes its value from [disclosure.DefaultRule].
type MinCell struct {
	// Size is the fewest subjects that may stand behind it.
	Size int `yaml:"size" json:"size"`
	// Dominance is the largest share, in percent, that one of them may have.
	Dominance int        `yaml:"dominance" json:"dominance,omitempty"`
	Action    CellAction `yaml:"action" json:"action,omitempty"`
}

// IsValid is false for an unknown action, and for a number out of range.
func (m MinCell) IsValid() bool {
	return m.Size >= 0 && m.Dominance >= 0 && m.Dominance <= 100 && slices.Contains([]CellAction{"", CellHold, CellSuppress}, m.Action)
}

// IsSet reports that the carrier has asked for a minimum, which then holds for results that are not measured too.
func (m MinCell) IsSet() bool { return m != MinCell{} }

// Rule fills in the defaults.
func (m MinCell) Rule() disclosure.Rule {
	return disclosure.Rule{
		Subjects:  cmp.Or(m.Size, disclosure.DefaultRule.Subjects),
		Dominance: cmp.Or(m.Dominance, disclosure.DefaultRule.Dominance),
	}
}

// LikeStored returns a sink that drops the rows that a stored result lacks. The first release
// suppressed whole rows by their declared count, and its results are compared in that way.
func LikeStored(manifest *messages.Manifest, next session.Sink) session.Sink {
	hasBlanks := slices.ContainsFunc(manifest.Sets, func(set messages.ResultSet) bool { return set.Suppression.Figures > 0 })
	if manifest.Suppressed == 0 || manifest.SmallCells == nil || hasBlanks {
		return next
	}
	return &rowDropper{Sink: next, manifest: manifest}
}

type rowDropper struct {
	session.Sink
	manifest *messages.Manifest
	sets     int
	// count is the place of the current set's count column, or -1.
	count int
}

func (d *rowDropper) BeginSet(columns []messages.Column) error {
	d.count = slices.IndexFunc(columns, func(c messages.Column) bool {
		return d.sets < len(d.manifest.Sets) && c.Name == d.manifest.Sets[d.sets].Count
	})
	d.sets++
	return d.Sink.BeginSet(columns)
}

func (d *rowDropper) Row(values [][]byte) error {
	if d.count >= 0 && disclosure.IsSmall(values[d.count], d.manifest.SmallCells.Minimum) {
		return nil
	}
	return d.Sink.Row(values)
}

func (d *rowDropper) Restart() error {
	d.sets = 0
	return d.Sink.Restart()
}
