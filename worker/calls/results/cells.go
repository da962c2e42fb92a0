package results

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/session"
)

// CellAction is what becomes of a row under the minimum cell size.
type CellAction string

// The cell actions. Either way the result waits for a person.
const (
	// CellHold, the default, keeps the row.
	CellHold CellAction = "hold"
	// CellSuppress leaves the row out.
	CellSuppress CellAction = "suppress"
)

// MinCell is the fewest cases that a result row may describe. Zero is no minimum.
type MinCell struct {
	Size   int        `yaml:"size" json:"size"`
	Action CellAction `yaml:"action" json:"action,omitempty"`
}

// IsValid is false for an action without a size, and for an unknown action.
func (m MinCell) IsValid() bool {
	if m.Action == "" {
		return m.Size >= 0
	}
	return m.Size > 0 && (m.Action == CellHold || m.Action == CellSuppress)
}

// isSmall reports whether a count is under size. A count of zero describes
// nobody, and one that is no number cannot be shown to be large enough.
func isSmall(count []byte, size int) bool {
	value, err := strconv.ParseFloat(string(count), 64)
	return err != nil || math.IsNaN(value) || value != 0 && math.Abs(value) < float64(size)
}

// CellGuard applies a minimum cell size to rows on their way to a sink.
type CellGuard struct {
	session.Sink
	rule  MinCell
	specs []messages.ResultSpec

	sets int
	// count is the place of the current set's count column, or -1.
	count     int
	small     int
	unchecked []int
}

// NewCellGuard guards sink. specs name each result set's count column.
func NewCellGuard(sink session.Sink, rule MinCell, specs []messages.ResultSpec) *CellGuard {
	return &CellGuard{Sink: sink, rule: rule, specs: specs}
}

func (g *CellGuard) BeginSet(columns []messages.Column) error {
	g.count = -1
	if g.rule.Size > 0 && g.sets < len(g.specs) && g.specs[g.sets].Count != "" {
		g.count = slices.IndexFunc(columns, func(c messages.Column) bool { return c.Name == g.specs[g.sets].Count })
	}
	g.sets++
	if g.rule.Size > 0 && g.count < 0 {
		g.unchecked = append(g.unchecked, g.sets)
	}
	return g.Sink.BeginSet(columns)
}

func (g *CellGuard) Row(values [][]byte) error {
	if g.count >= 0 && isSmall(values[g.count], g.rule.Size) {
		g.small++
		if g.rule.Action == CellSuppress {
			return nil
		}
	}
	return g.Sink.Row(values)
}

func (g *CellGuard) Restart() error {
	g.sets = 0
	g.small = 0
	g.unchecked = nil
	return g.Sink.Restart()
}

// Suppressed counts the rows that were left out.
func (g *CellGuard) Suppressed() int {
	if g.rule.Action == CellSuppress {
		return g.small
	}
	return 0
}

// Found is nil if no row was small.
func (g *CellGuard) Found() *messages.SmallCells {
	if g.small == 0 {
		return nil
	}
	return &messages.SmallCells{Minimum: g.rule.Size, Rows: g.small, Suppressed: g.rule.Action == CellSuppress}
}

// ReviewReasons say why a person must look at the result.
func (g *CellGuard) ReviewReasons() (reasons []string) {
	if g.Suppressed() > 0 {
		reasons = append(reasons, fmt.Sprintf("rows under the minimum cell size of %d were suppressed (%d)", g.rule.Size, g.small))
	} else if g.small > 0 {
		reasons = append(reasons, fmt.Sprintf("it has rows under the minimum cell size of %d (%d)", g.rule.Size, g.small))
	}
	if len(g.unchecked) > 0 {
		reasons = append(reasons,
			fmt.Sprintf("the minimum cell size could not be checked: result set %d has no count column", g.unchecked[0]))
	}
	return reasons
}
