package bulk

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/edits"
)

// A batch of blocks is copied once its combinations have been judged. The least spares COPY's start-up
// while the source is slow, and is smaller at first so that a small file does not wait. The most bounds what waits to be judged.
const (
	firstBatch = 4
	leastBatch = 16
	mostBatch  = 64
)

// copyScreened is [session.copyIn] for a stream that asks which records are doubted.
func (w *writer) copyScreened(into string, stream *copyStream) (copied int64) {
	if w.screen == nil {
		return w.copyIn(into, stream)
	}
	blocks, stop := stream.Cursor, stream.Stop
	defer func() { blocks.Stop = stop }()
	for w.err == nil && (stop == 0 || blocks.Next < stop) {
		ready, ended := w.spool.AwaitBlocks(blocks.Next + min(firstBatch+blocks.Next, leastBatch))
		w.judgeCombinations()
		if ended {
			blocks.Stop = stop
			return copied + w.copyIn(into, stream)
		}
		blocks.Stop = min(ready, blocks.Next+mostBatch)
		if stop > 0 {
			blocks.Stop = min(blocks.Stop, stop)
		}
		copied += w.copyIn(into, stream)
	}
	return copied
}

// judgeCombinations decides whether each record that the screen has seen so far is doubted.
func (w *writer) judgeCombinations() {
	s := w.screen
	s.mu.Lock()
	sightings := s.sightings
	s.sightings = nil
	fresh := map[*editGroup][]*combination{}
	for _, target := range s.targets {
		if target == nil {
			continue
		}
		for _, g := range target.groups {
			fresh[g], g.fresh = g.fresh, nil
		}
	}
	s.mu.Unlock()

	for g, combinations := range fresh {
		w.judge(g, combinations)
	}
	for _, seen := range sightings {
		s.note(seen)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for g, combinations := range fresh {
		for _, c := range combinations {
			if c.sound && len(c.warnings) == 0 {
				g.known[c.hash] = nil
			}
		}
	}
}

// judge finds the edits of a group that each combination breaks. If an edit fails on any, none is sound.
func (w *writer) judge(g *editGroup, combinations []*combination) {
	if len(combinations) == 0 {
		return
	}
	arrays := []string{fmt.Sprintf("generate_series(0, %d)", len(combinations)-1)}
	names := []string{`"#place"`}
	for i, p := range g.parts {
		arrays = append(arrays, fmt.Sprintf("unnest(%s::%s[])", literal(arrayOf(combinations, i)), p.arrayType()))
		names = append(names, ident(p.Name))
	}
	selected := []string{`"#place"`}
	for _, p := range g.parts {
		selected = append(selected, ident(p.Name)+p.collated()+" AS "+ident(p.Name))
	}
	for _, column := range g.absent {
		if null := "NULL::" + column.BaseType + " AS " + ident(column.Name); !slices.Contains(selected, null) {
			selected = append(selected, null)
		}
	}
	type breach struct{ Place, Edit int }
	var breaches []breach
	fault := w.try(true, func() {
		breaches = rows(&w.session, pgx.RowToStructByPos[breach],
			`SELECT "#place", %s FROM (SELECT %s FROM ROWS FROM (%s) AS s (%s)) AS s WHERE %s`,
			eachBroken(g.edits, 0), strings.Join(selected, ", "), strings.Join(arrays, ", "), strings.Join(names, ", "), anyBroken(g.edits))
	})
	if fault != nil || w.err != nil {
		return
	}
	for _, c := range combinations {
		c.sound = true
	}
	for _, found := range breaches {
		c, edit := combinations[found.Place], g.edits[found.Edit]
		if edit.Severity == edits.Reject {
			c.sound = false
		} else {
			c.warnings = append(c.warnings, checkedEdit{edit, g.table})
		}
	}
}

// arrayType has no precision where a sign, which stands for the value, might not fit it.
func (p part) arrayType() string {
	if p.signOnly {
		return pgcopy.WithoutModifier(p.BaseType)
	}
	return p.BaseType
}

var arrayEscapes = strings.NewReplacer(`"`, `\"`, `\\`, `\\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")

// arrayOf spells one of each combination's values as an array.
func arrayOf(combinations []*combination, place int) string {
	var array strings.Builder
	separator := "{"
	for _, c := range combinations {
		var value string
		for rest, i := c.values, 0; i <= place; i++ {
			value, rest, _ = strings.Cut(rest, "\t")
		}
		array.WriteString(separator)
		separator = ","
		if value == `\N` {
			array.WriteString("NULL")
			continue
		}
		if strings.ContainsAny(value, `"\`) {
			value = arrayEscapes.Replace(value)
		}
		array.WriteString(`"` + value + `"`)
	}
	return array.String() + "}"
}
