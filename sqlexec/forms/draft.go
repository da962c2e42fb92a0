package forms

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular/likeness"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// Draft proposes a form for a person to check, by pairing a workbook's headings with a pattern's columns, and its
// labels with the pattern's parameters. Each guess and gap is a comment. path is the workbook's, as the form is to
// name it.
func Draft(w io.Writer, path string, data []byte, pattern *messages.Pattern, sets []findings.RehearsedSet) error {
	book, err := workbook.Open(data)
	if err != nil {
		return fmt.Errorf("%s: %w", baseName(path), err)
	}
	d := &drafter{tables: &yaml.Node{Kind: yaml.SequenceNode}, cells: mapping()}
	for _, sheet := range book.Sheets {
		if !sheet.Hidden {
			d.sheets = append(d.sheets, sheet)
		}
	}
	d.draftTables(pattern, sets)
	d.draftCells(pattern)
	form := mapping()
	addEntry(form, "workbook", text(path), "")
	if len(d.cells.Content) > 0 {
		addEntry(form, "cells", d.cells, "")
	}
	if len(d.tables.Content) > 0 {
		addEntry(form, "tables", d.tables, "")
	}
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{form}, FootComment: strings.Join(d.gaps, "\n")}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(document), encoder.Close())
}

type drafter struct {
	sheets        []*workbook.Sheet
	cells, tables *yaml.Node
	// headers are those that have been given to a set.
	headers []header
	gaps    []string
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func addEntry(to *yaml.Node, key string, value *yaml.Node, comment string) {
	value.LineComment = comment
	to.Content = append(to.Content, text(key), value)
}

// quoted keeps a workbook's text within one line of a comment.
func quoted(label string) string {
	return fmt.Sprintf("%.60q", strings.Join(strings.Fields(label), " "))
}

// draftTables gives the best pair of a set and a header its place first, so that a lesser match cannot take it.
func (d *drafter) draftTables(pattern *messages.Pattern, sets []findings.RehearsedSet) {
	var candidates []header
	for i, set := range sets {
		for _, sheet := range d.sheets {
			candidates = append(candidates, headersFor(sheet, i, set.Columns)...)
		}
	}
	slices.SortStableFunc(candidates, func(a, b header) int { return cmp.Compare(b.score, a.score) })
	for _, candidate := range candidates {
		clashes := func(h header) bool {
			return h.set == candidate.set || h.sheet == candidate.sheet && h.row == candidate.row
		}
		if !slices.ContainsFunc(d.headers, clashes) {
			d.headers = append(d.headers, candidate)
		}
	}
	for i, set := range sets {
		found := slices.IndexFunc(d.headers, func(h header) bool { return h.set == i })
		if found < 0 {
			d.gaps = append(d.gaps, fmt.Sprintf("No sheet has headings like the columns of set %d.", i+1))
			continue
		}
		var declaredKeys []string
		if i < len(pattern.Results) {
			declaredKeys = pattern.Results[i].Keys
		}
		d.draftTable(d.headers[found], set, declaredKeys)
	}
}

func (d *drafter) draftTable(h header, set findings.RehearsedSet, declaredKeys []string) {
	body := h.body(declaredKeys)
	keys, columns := mapping(), mapping()
	var unplaced []string
	for _, column := range set.Columns {
		if !slices.ContainsFunc(h.pairs, func(p pair) bool { return p.column.Name == column.Name }) {
			unplaced = append(unplaced, quoted(column.Name))
		}
	}
	for _, p := range h.pairs {
		switch {
		case slices.Contains(body.keys, p.at):
			addEntry(keys, p.column.Name, text(xlsx.ColumnLetters(p.at)), p.doubt())
		case h.sheet.Cell(workbook.Ref{Row: body.firstRow, Column: p.at}).Formula:
			d.gaps = append(d.gaps, fmt.Sprintf("%s calculates %s itself.", quoted(h.sheet.Name), quoted(p.column.Name)))
		default:
			addEntry(columns, p.column.Name, text(xlsx.ColumnLetters(p.at)), p.doubt())
		}
	}
	if len(unplaced) > 0 {
		d.gaps = append(d.gaps, fmt.Sprintf("No heading is like these columns of set %d: %s.", h.set+1, strings.Join(unplaced, ", ")))
	}
	if unfilled := h.unfilled(body); len(unfilled) > 0 {
		d.gaps = append(d.gaps, fmt.Sprintf("Nothing fills these columns of %s: %s.", quoted(h.sheet.Name), strings.Join(unfilled, ", ")))
	}
	if len(columns.Content) == 0 {
		return
	}
	table := mapping()
	setName := &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(h.set + 1)}
	if set.Name != "" {
		setName = text(set.Name)
	}
	addEntry(table, "set", setName, "")
	addEntry(table, "sheet", text(h.sheet.Name), "")
	addEntry(table, "rows", text(fmt.Sprintf("%d-%d", body.firstRow, body.lastRow)), fmt.Sprintf("below the headings in row %d", h.row))
	if len(keys.Content) > 0 {
		addEntry(table, "keys", keys, "")
		table.Content[len(table.Content)-2].HeadComment = "Add missing: 0 for listed keys that the result lacks, " +
			"and unlisted: append for keys that are not listed."
	}
	addEntry(table, "columns", columns, "")
	d.tables.Content = append(d.tables.Content, table)
}

func (d *drafter) draftCells(pattern *messages.Pattern) {
	taken := map[place]bool{}
	for _, name := range slices.Sorted(maps.Keys(script.Params(pattern))) {
		found := d.findLabel(likeness.Words(name), taken)
		if found.score == 0 {
			d.gaps = append(d.gaps, fmt.Sprintf("No label is like the parameter %s.", quoted(name)))
			continue
		}
		taken[found.answer] = true
		entry := mapping()
		entry.Style = yaml.FlowStyle
		addEntry(entry, "param", text(name), "")
		addEntry(d.cells, found.answer.String(), entry, "a guess from the label "+quoted(found.text))
	}
}

// A label is text with an empty cell on its right.
type label struct {
	text   string
	answer place
	score  float64
}

func (d *drafter) findLabel(wanted []string, taken map[place]bool) (best label) {
	// One word of three is enough, as year is in "Calendar year reported".
	const leastLikeness = 0.5
	for _, sheet := range d.sheets {
		for row := 1; row <= d.lastLabelRow(sheet); row++ {
			for column, cell := range sheet.Row(row) {
				answer := cellAt(sheet, rightOf(sheet, workbook.Ref{Row: row, Column: column}))
				if cell.Kind != workbook.Text || !sheet.Cell(answer.at).Empty() || taken[answer] || answer.at.Column >= xlsx.MaxColumns {
					continue
				}
				score := likeness.Of(wordsOf(cell.Text), wanted)
				if score >= leastLikeness && score > best.score {
					best = label{text: string(cell.Text), answer: answer, score: score}
				}
			}
		}
	}
	return best
}

// lastLabelRow is above the sheet's first table.
func (d *drafter) lastLabelRow(sheet *workbook.Sheet) int {
	last := searchedRows
	for _, h := range d.headers {
		if h.sheet == sheet {
			last = min(last, h.row-1)
		}
	}
	return last
}

func rightOf(sheet *workbook.Sheet, at workbook.Ref) workbook.Ref {
	if area, merged := sheet.MergedInto(at); merged {
		at.Column = area.Last.Column
	}
	at.Column++
	return at
}
