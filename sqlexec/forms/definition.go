package forms

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

const (
	maxTables      = 200
	maxSingleCells = 10_000
)

// A definition is a form's YAML. It has either a workbook with cells and tables, or a file.
type definition struct {
	Description string               `yaml:"description"`
	Workbook    string               `yaml:"workbook"`
	Cells       map[string]cellEntry `yaml:"cells"`
	Tables      []*table             `yaml:"tables"`
	File        *textFile            `yaml:"file"`
	Transmittal []*total             `yaml:"transmittal"`

	// cells are Cells in the order of their places.
	cells []singleCell
}

// A source is where a cell or a field gets its value.
type source struct {
	Param  string `yaml:"param"`
	Column string `yaml:"column"`
	// Value is a node, to tell 7 from "7" and to keep 1.10 as it is written.
	Value yaml.Node `yaml:"value"`
}

// count is how many of the three are given.
func (s source) count() int { return countTrue(s.Param != "", s.Column != "", !s.Value.IsZero()) }

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

type cellEntry struct {
	source `yaml:",inline"`
	Set    string `yaml:"set"`
}

type singleCell struct {
	cellEntry
	sheet string
	at    workbook.Ref
}

// A table is the rows of a sheet that one result set fills.
type table struct {
	Set      string            `yaml:"set"`
	Sheet    string            `yaml:"sheet"`
	Rows     string            `yaml:"rows"`
	Keys     map[string]string `yaml:"keys"`
	Columns  map[string]string `yaml:"columns"`
	Missing  yaml.Node         `yaml:"missing"`
	Unlisted string            `yaml:"unlisted"`

	firstRow, lastRow int
	// keys and figures are Keys and Columns, from left to right.
	keys, figures []tableColumn
}

// The values of a table's unlisted.
const (
	refuseUnlisted = "refuse"
	appendUnlisted = "append"
)

// A tableColumn pairs a column of the result with one of the sheet.
type tableColumn struct {
	name   string
	column int
	// missing is its value in a listed row that the result lacks.
	missing figure
}

func parseDefinition(text string) (*definition, error) {
	d := new(definition)
	if err := yamlfile.Decode(text, d); err != nil {
		return nil, err
	}
	switch {
	case (d.Workbook == "") == (d.File == nil):
		return nil, errors.New("a form needs either workbook, the path of the requester's workbook, or file, the layout of a text file")
	case d.File != nil && len(d.Cells)+len(d.Tables) > 0:
		return nil, errors.New("cells and tables go with a workbook, and a file has records")
	case d.File != nil:
		return d, d.prepareFile()
	case len(d.Transmittal) > 0:
		return nil, errors.New("a transmittal goes with a file, and a workbook has its own totals")
	case len(d.Cells)+len(d.Tables) == 0:
		return nil, errors.New("the form fills nothing: give it cells or tables")
	case len(d.Cells) > maxSingleCells || len(d.Tables) > maxTables:
		return nil, fmt.Errorf("a form has at most %d cells and %d tables", maxSingleCells, maxTables)
	}
	for i, t := range d.Tables {
		if err := t.prepare(); err != nil {
			return nil, fmt.Errorf("table %d: %w", i+1, err)
		}
	}
	return d, d.prepareCells()
}

func (d *definition) fileName() string {
	if d.File != nil {
		return baseName(d.File.Name)
	}
	return baseName(d.Workbook)
}

func (d *definition) prepareCells() error {
	for _, name := range slices.Sorted(maps.Keys(d.Cells)) {
		cell, err := newSingleCell(name, d.Cells[name])
		if err != nil {
			return fmt.Errorf("cells: %.80s: %w", name, err)
		}
		d.cells = append(d.cells, cell)
	}
	slices.SortStableFunc(d.cells, func(a, b singleCell) int {
		return cmp.Or(cmp.Compare(a.sheet, b.sheet), a.at.Row-b.at.Row, a.at.Column-b.at.Column)
	})
	return nil
}

func newSingleCell(name string, entry cellEntry) (singleCell, error) {
	sheet, reference := workbook.CutSheet(name)
	at, ok := workbook.ParseRef(reference)
	switch {
	case sheet == "" || !ok:
		return singleCell{}, errors.New("write a cell with its sheet, as in Cover!C4")
	case entry.count() != 1:
		return singleCell{}, errors.New("give one of param, value and column")
	case entry.Set != "" && entry.Column == "":
		return singleCell{}, errors.New("set goes with column")
	}
	_, err := literal(&entry.Value)
	return singleCell{cellEntry: entry, sheet: sheet, at: at}, err
}

var rowRange = regexp.MustCompile(`^(\d{1,7})(?: *[-–:] *(\d{1,7}))?$`)

func (t *table) prepare() (err error) {
	if t == nil || t.Sheet == "" || len(t.Columns) == 0 {
		return errors.New("it needs sheet, rows and columns")
	}
	if bounds := rowRange.FindStringSubmatch(t.Rows); bounds != nil {
		t.firstRow, _ = strconv.Atoi(bounds[1])
		t.lastRow, _ = strconv.Atoi(cmp.Or(bounds[2], bounds[1]))
	}
	if t.firstRow < 1 || t.lastRow < t.firstRow || t.lastRow > xlsx.MaxRows {
		return fmt.Errorf("rows is %.40q: write the first row and the last, as in 11-250, up to %d", t.Rows, xlsx.MaxRows)
	}
	if err := badinput.CheckChoice("unlisted", t.Unlisted, refuseUnlisted, appendUnlisted); err != nil {
		return err
	}
	if len(t.Keys) == 0 && (t.Unlisted != "" || !t.Missing.IsZero()) {
		return errors.New("missing and unlisted go with keys")
	}
	taken := map[int]string{}
	t.keys, err = tableColumns(t.Keys, taken)
	if err != nil {
		return fmt.Errorf("keys: %w", err)
	}
	t.figures, err = tableColumns(t.Columns, taken)
	if err != nil {
		return fmt.Errorf("columns: %w", err)
	}
	if err := t.prepareMissing(); err != nil {
		return fmt.Errorf("missing: %w", err)
	}
	return nil
}

func tableColumns(letters map[string]string, taken map[int]string) ([]tableColumn, error) {
	var columns []tableColumn
	for _, name := range slices.Sorted(maps.Keys(letters)) {
		at, ok := workbook.ParseRef(letters[name] + "1")
		if !ok || at.Row != 1 {
			return nil, fmt.Errorf("%.63s is %.20q: write a column's letters, from A to XFD", name, letters[name])
		}
		if other, twice := taken[at.Column]; twice {
			return nil, fmt.Errorf("%.63s and %.63s both have column %s", other, name, strings.ToUpper(letters[name]))
		}
		taken[at.Column] = name
		columns = append(columns, tableColumn{name: name, column: at.Column})
	}
	slices.SortFunc(columns, func(a, b tableColumn) int { return a.column - b.column })
	return columns, nil
}

// prepareMissing takes one value for all columns, or a value for each of some.
func (t *table) prepareMissing() error {
	byColumn := map[string]yaml.Node{}
	if t.Missing.Kind != yaml.MappingNode {
		for name := range t.Columns {
			byColumn[name] = t.Missing
		}
	} else if err := t.Missing.Decode(&byColumn); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(byColumn)) {
		i := slices.IndexFunc(t.figures, func(c tableColumn) bool { return c.name == name })
		if i < 0 {
			return fmt.Errorf("%.63s is not under columns", name)
		}
		value, err := literal(new(byColumn[name]))
		if err != nil {
			return err
		}
		t.figures[i].missing = value
	}
	return nil
}

func (d *definition) checkSheets(book *workbook.Book) error {
	var used, present []string
	for _, cell := range d.cells {
		used = append(used, cell.sheet)
	}
	for _, t := range d.Tables {
		used = append(used, t.Sheet)
	}
	for _, sheet := range book.Sheets {
		present = append(present, sheet.Name)
	}
	for _, name := range used {
		if book.Sheet(name) == nil {
			return fmt.Errorf("%s has no sheet %.40q, only %s", d.fileName(), name, badinput.Listed(present))
		}
	}
	return nil
}
