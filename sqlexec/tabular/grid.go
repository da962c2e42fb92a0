package tabular

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// A grid turns the rows of a CSV file or a sheet into records: it finds the
// header, and keeps out the rows that are not data.
type grid struct {
	rows   *preview
	totals Totals
	finder *totalsFinder
	// started is set once a row has followed the header.
	started bool
	columns []string
	// heading is the header row, and positions are where the columns are in it.
	heading   []string
	positions []int
	// width is the number of fields that each row must have, or 0 for any.
	width int
	// quotesAll is set if even the header is all in quotes. Such a file writes null as "", so "" is read as null.
	quotesAll bool
	// listsRejects marks a rejects file.
	listsRejects bool

	arranged []pgvalue.Field
	record   Record
}

func newGrid(all source, wanted *wanted, options ReadOptions) (*grid, error) {
	g := &grid{rows: newPreview(skipTo(all, options.HeaderRow), headerSearchRows), totals: options.Totals, heading: options.Columns}
	if len(g.rows.held) == 0 {
		if options.HeaderRow > 0 {
			return nil, g.rows.faultOr(fmt.Errorf("there is nothing at header_row %d", options.HeaderRow))
		}
		return nil, g.rows.faultOr(errEmptyFile)
	}
	if len(options.Columns) == 0 || options.HeaderRow > 0 {
		if err := g.takeHeader(wanted, options); err != nil {
			return nil, err
		}
	}
	for position, name := range g.heading {
		if name != "" && !isRejectColumn(name) {
			g.columns, g.positions = append(g.columns, name), append(g.positions, position)
		}
	}
	if len(g.columns) == 0 {
		return nil, errEmptyFile
	}
	g.listsRejects = namesRejects(g.heading)
	g.finder = newTotalsFinder(len(g.columns), options.Totals == SkipTotals)
	return g, nil
}

func (g *grid) takeHeader(wanted *wanted, options ReadOptions) error {
	rows := g.rows.held
	if options.HeaderRow > 0 && rows[0].Line != options.HeaderRow {
		return fmt.Errorf("there is nothing at header_row %d", options.HeaderRow)
	}
	if len(options.Columns) > 0 {
		g.rows.held = rows[1:]
		return nil
	}
	candidates := rows
	if options.HeaderRow > 0 {
		candidates = rows[:1]
	}
	index, score := wanted.findHeader(candidates)
	if score == 0 {
		const advice = "check delimiter, encoding and header_row, or set columns if there is no header"
		return g.rows.faultOr(fmt.Errorf("%w: %s", wanted.noneFoundIn("the header"), advice))
	}
	header := rows[index]
	named := filled(header.Fields)
	for _, above := range rows[:index] {
		// A title or a label with its value is narrow; anything wider may be a record.
		if filled(above.Fields) >= min(named, max(3, named/2+1)) {
			return &badinput.AmbiguousError{Reason: fmt.Sprintf("line %d, above the header, may be data", above.Line),
				Setting: "header_row", Choices: fmt.Sprintf("%d to pass over it", header.Line)}
		}
	}
	g.heading = namesIn(header)
	g.rows.held, g.quotesAll = rows[index+1:], header.allQuoted
	return nil
}

func namesIn(header *Record) []string {
	var names []string
	for _, field := range header.Fields {
		names = append(names, strings.TrimSpace(string(field.Text)))
	}
	return names
}

// fixWidth sets the number of fields that every row must have. That is the header's number, unless the first rows
// all have the same extra or missing trailing delimiters. Rows may not vary, because a spare empty field in one of
// them could hide a value with an unquoted comma.
func (g *grid) fixWidth() {
	g.width = len(g.heading)
	rows := slices.DeleteFunc(slices.Clone(g.rows.held), func(row *Record) bool { return row.Problem != "" })
	if len(rows) == 0 || slices.ContainsFunc(rows, func(row *Record) bool { return len(row.Fields) == g.width }) {
		return
	}
	width, needed := len(rows[0].Fields), g.positions[len(g.positions)-1]+1
	agreed := len(rows) > 1 && len(rows[1].Fields) == width
	if width >= needed && (agreed || width < g.width) {
		g.width = width
	}
}

func (g *grid) next() (*Record, error) {
	for {
		row, err := g.rows.next()
		if err != nil {
			return nil, err
		}
		g.record = *row
		record := &g.record
		if g.listsRejects {
			record.Corrects = correctsOf(g.heading, row.Fields)
		}
		if record.Problem != "" {
			return record, nil
		}
		for i := 0; g.quotesAll && i < len(row.Fields); i++ {
			if len(row.Fields[i].Text) == 0 {
				row.Fields[i].Text = nil
			}
		}
		record.Fields = g.arrange(row.Fields)
		first, misfit := firstText(record.Fields), g.misfit(row.Fields)
		if first == nil && g.stray(row.Fields) < 0 {
			continue
		}
		underHeader := !g.started
		g.started = true
		switch {
		case (underHeader || g.totals != LoadTotals) && isRuledLine(record.Fields, first):
			g.leaveOut(ruledLine)
		case g.totals != LoadTotals && isTotalLabel(first):
			g.finder.endGroup()
			g.leaveOut(labelledTotal)
		case row.unterminated && len(row.Fields) < g.width:
			return nil, badinput.Filef(row.Line, "%w: its last line %s", badinput.ErrCutOff, misfit)
		case misfit != "":
			record.Problem, record.Fields = misfit, g.withoutRejectColumns(row.Fields)
		case g.repeatsHeader(record.Fields):
			record.Problem = "repeats the header"
		case g.totals == LoadTotals:
		case record.Corrects != "":
			g.recallTotal()
		default:
			g.findTotal(first)
		}
		return record, nil
	}
}

// leaveOut rejects a row that is not a record. With totals: skip it skips the row, unless that might be a record.
func (g *grid) leaveOut(reason string) {
	g.record.Skip = g.totals == SkipTotals && reason != doubtfulTotal
	if !g.record.Skip {
		g.record.Problem = reason
	}
}

// findTotal leaves out a row that the rows above it show to be their total.
func (g *grid) findTotal(first []byte) {
	reason, ifLast := g.finder.judge(g.record.Fields, first)
	if ifLast {
		g.record = *g.record.Clone()
		if !g.rows.atEnd() {
			reason = ""
		}
	}
	if reason == "" {
		g.finder.addRecord(g.record.Fields)
		return
	}
	g.finder.endGroup()
	g.leaveOut(reason)
}

// recallTotal leaves out a row of a rejects file that was rejected as a total. The rows that it added up are not in
// that file, so only its stored reason can tell.
func (g *grid) recallTotal() {
	for _, reason := range [...]string{provenTotal, doubtfulTotal} {
		if strings.HasSuffix(g.record.Corrects, reason) {
			g.leaveOut(reason)
		}
	}
}

// arrange returns a field for each column.
func (g *grid) arrange(row []pgvalue.Field) []pgvalue.Field {
	if count := len(g.positions); g.positions[count-1] == count-1 && len(row) >= count {
		return row[:count]
	}
	g.arranged = g.arranged[:0]
	for _, position := range g.positions {
		var field pgvalue.Field
		if position < len(row) {
			field = row[position]
		}
		g.arranged = append(g.arranged, field)
	}
	return g.arranged
}

// misfit says how a row does not fit the header, if it does not.
func (g *grid) misfit(row []pgvalue.Field) string {
	if g.width > 0 && len(row) != g.width {
		return fmt.Sprintf("has %s where %d are expected", badinput.Counted(int64(len(row)), "field"), g.width)
	}
	if position := g.stray(row); position >= 0 {
		return fmt.Sprintf("has a value in column %d (%s), which has no name", position+1, xlsx.ColumnLetters(position))
	}
	return ""
}

// stray is the position of a value under no heading, or -1.
func (g *grid) stray(row []pgvalue.Field) int {
	if len(g.columns) == len(g.heading) && len(row) <= len(g.heading) {
		return -1
	}
	for position, field := range row {
		if len(field.Text) > 0 && (position >= len(g.heading) || g.heading[position] == "") {
			return position
		}
	}
	return -1
}

func (g *grid) withoutRejectColumns(row []pgvalue.Field) []pgvalue.Field {
	g.arranged = g.arranged[:0]
	for position, field := range row {
		if position >= len(g.heading) || !isRejectColumn(g.heading[position]) {
			g.arranged = append(g.arranged, field)
		}
	}
	return g.arranged
}

func (g *grid) repeatsHeader(fields []pgvalue.Field) bool {
	for i, field := range fields {
		// Where files were joined, the later one may start with a byte order mark.
		if !strings.EqualFold(string(bytes.TrimPrefix(field.Text, chars.ByteOrderMark)), g.columns[i]) {
			return false
		}
	}
	return true
}
