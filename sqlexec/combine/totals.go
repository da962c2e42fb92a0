package combine

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/messages"
)

// source is what a carrier's manifest says of the shares that it lacks.
type source struct {
	org string
	// blanks marks the columns in which a null may be a blanked figure.
	blanks []bool
	// partial means that it left records out, and dropsRows that it suppressed whole rows, as the first release did.
	partial, dropsRows bool
}

func newSource(p *plan, part Part) source {
	s := source{org: part.Org, partial: part.Excluded+part.Rejected > 0}
	for _, c := range p.columns {
		s.blanks = append(s.blanks, slices.Contains(part.Sets[p.set].Suppression.Columns, c.Name))
	}
	blanksFigures := slices.ContainsFunc(part.Sets, func(set messages.ResultSet) bool { return set.Suppression.Figures > 0 })
	s.dropsRows = part.Suppressed > 0 && !blanksFigures && p.spec.Count != ""
	return s
}

// totals makes a combined row of each stretch of sorted records that have one key.
type totals struct {
	*plan
	sources []source
	pager   *messages.Pager
	// partialSources and droppingSources count those of each kind.
	partialSources, droppingSources int

	// These describe the row in hand.
	key   []byte
	cells []cell
	group group

	in, combined, out [][]byte
	hiddenRows        int
}

// group counts the records of one key, and the carriers among them.
type group struct {
	records int
	// behind are those with a figure that is neither zero nor null, or that they blanked.
	behind, partial, dropping tally
}

func newTotals(p *plan, parts []Part) *totals {
	width := len(p.columns)
	t := &totals{plan: p, cells: make([]cell, width), in: make([][]byte, width), combined: make([][]byte, width)}
	for _, part := range parts {
		s := newSource(p, part)
		t.sources = append(t.sources, s)
		if s.partial {
			t.partialSources++
		}
		if s.dropsRows {
			t.droppingSources++
		}
	}
	return t
}

func (t *totals) write(ctx context.Context, rows *sorter, pager *messages.Pager) error {
	t.pager = pager
	if err := t.pager.BeginSet(t.combinedColumns()); err != nil {
		return err
	}
	err := rows.each(func(r record) error {
		keyEnd := len(r.key()) - carrierBytes
		if !bytes.Equal(r.key()[:keyEnd], t.key) {
			if err := t.endRow(ctx); err != nil {
				return err
			}
			t.key = append(t.key[:0], r.key()[:keyEnd]...)
		}
		return t.add(int(binary.BigEndian.Uint32(r.key()[keyEnd:])), r.value())
	})
	if err != nil {
		return err
	}
	return t.endRow(ctx)
}

func (t *totals) add(carrier int, values []byte) error {
	for i := 0; len(values) > 0; i++ {
		t.in[i], values = messages.CutValue(values)
	}
	from := &t.sources[carrier]
	// A record that is blanked whole adds nothing, and so is not behind the row.
	isLeftOut := t.options.hides() && t.blankWhole(from)
	isBlanked := func(place int) bool { return !isLeftOut && from.blanks[place] && t.in[place] == nil }
	t.group.records++
	if from.partial {
		t.group.partial.add(carrier)
	}
	if from.dropsRows {
		t.group.dropping.add(carrier)
	}
	for i := range t.columns {
		c, x := &t.columns[i], &t.cells[i]
		if !c.isKept() {
			continue
		}
		if err := x.add(c, carrier, t.in[i]); err != nil {
			return fmt.Errorf("%s: %w", from.org, err)
		}
		switch c.role {
		case key:
		case ratio:
			x.suppressed = x.suppressed || isBlanked(c.numerator) || isBlanked(c.denominator)
			x.lopsided = x.lopsided || isBlanked(c.numerator) != isBlanked(c.denominator)
		default:
			x.suppressed = x.suppressed || isBlanked(i)
			if isBlanked(i) || !isZero(t.in[i]) {
				t.group.behind.add(carrier)
			}
		}
	}
	return nil
}

func (t *totals) endRow(ctx context.Context) error {
	if t.group.records == 0 {
		return nil
	}
	defer t.reset()
	if t.isHidden() {
		t.hiddenRows++
		return ctx.Err()
	}
	t.fill()
	t.out = t.out[:0]
	for i := range t.columns {
		if t.columns[i].isKept() {
			t.out = append(t.out, t.combined[i])
		}
	}
	t.out = append(t.out, strconv.AppendInt(nil, int64(t.group.behind.count), 10), t.marks())
	if err := t.pager.Row(t.out); err != nil {
		return err
	}
	return ctx.Err()
}

func (t *totals) reset() {
	t.group = group{}
	for i := range t.cells {
		t.cells[i] = cell{value: t.cells[i].value}
	}
}

// fill works out the row's values.
func (t *totals) fill() {
	for i := range t.columns {
		c := &t.columns[i]
		switch {
		case !c.isKept() || c.role == ratio:
		case c.role == sum:
			t.combined[i] = t.cells[i].sum.Text()
		default:
			t.combined[i] = t.cells[i].kept()
		}
	}
	for i := range t.columns {
		c, x := &t.columns[i], &t.cells[i]
		switch {
		case !c.isKept() || c.role != ratio:
		case x.lopsided:
			t.combined[i] = nil
		case t.group.records == 1 && x.kept() != nil:
			// The carrier worked it out from amounts that were not yet rounded.
			t.combined[i] = x.kept()
		default:
			t.combined[i] = c.quotient(t.combined[c.numerator], t.combined[c.denominator])
		}
	}
}

// marks says which of the row's figures lack a share, and is nil if none does. No manifest says which rows the
// records that were left out belong to, so a row that such a carrier does not have may lack its share too.
func (t *totals) marks() []byte {
	var suppressed, marks []string
	for i := range t.columns {
		if t.cells[i].suppressed {
			suppressed = append(suppressed, t.columns[i].Name)
		}
	}
	if len(suppressed) > 0 {
		marks = append(marks, "suppressed: "+strings.Join(suppressed, " "))
	}
	if t.group.dropping.count < t.droppingSources {
		marks = append(marks, "possibly suppressed: all")
	}
	if t.group.partial.count > 0 {
		marks = append(marks, "partial: all")
	} else if t.partialSources > 0 {
		marks = append(marks, "possibly partial: all")
	}
	if len(marks) == 0 {
		return nil
	}
	return []byte(strings.Join(marks, "; "))
}
