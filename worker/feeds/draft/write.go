package draft

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
	"go.yaml.in/yaml/v3"
)

func nodeOf[T any](value T) *yaml.Node {
	node := new(yaml.Node)
	_ = node.Encode(value) // Settings and fields always encode.
	return node
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// WriteYAML writes the proposal with its doubts as comments.
func (p *Proposal) WriteYAML(w io.Writer) error {
	definition, fields := nodeOf(p.settings), &yaml.Node{Kind: yaml.MappingNode}
	var unfilled []string
	for _, c := range p.columns {
		if c.field.From == nil {
			unfilled = append(unfilled, fmt.Sprintf("  %q (%s)", c.Name, strings.Join(append([]string{c.Type}, c.notes...), "; ")))
			continue
		}
		field := nodeOf(c.field)
		field.Style, field.LineComment = yaml.FlowStyle, strings.Join(c.notes, "; ")
		fields.Content = append(fields.Content, scalar(c.Name), field)
	}
	definition.Content = append(definition.Content, scalar("fields"), fields)
	document := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{definition}}
	if len(unfilled) > 0 {
		document.FootComment = "Nothing fills these columns yet:\n" + strings.Join(unfilled, "\n")
	}
	return writeYAML(w, document)
}

func writeYAML(w io.Writer, document *yaml.Node) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(document), encoder.Close())
}

// cellText spells a value as [ReadSheet] reads it: a scalar as it is, and anything else as YAML on one line.
func cellText(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode {
		return node.Value
	}
	node.Style = yaml.FlowStyle
	text, _ := yaml.Marshal(node) // It was encoded from a value.
	return strings.TrimSpace(string(text))
}

// settingHelp are the settings that a workbook offers even if they are not set.
var settingHelp = [][2]string{
	{"name", "Letters, digits, - and _"},
	{"table", "The table to fill"},
	{"key", "The columns that identify a row, as a, b. Without one, rows are only added"},
	{"ignore", "The file's columns that are not wanted, as [a, b]"},
	{"extends", "A template that has been applied"},
	{"where", "A SQL condition that selects records"},
	{"threshold", "Hold a run that changes more than this, such as 10%"},
	{"source.folder", "A folder that the worker's configuration names"},
	{"source.files", "Such as agents-*.csv"},
	{"schedule.cron", "Such as 0 6 * * *"},
	{"schedule.time_zone", "Such as America/Chicago"},
	{"notify.email", "Addresses, as a, b"},
}

var fieldHeadings = []string{fieldHeading, "from", "part", "clean", "translate", "default", "type", "date_order", "decimal",
	"required", "min", "max", "pattern", "in", "dictionary", "value", "sql"}

var fieldChoices = map[string][]string{
	"part": {"last", "first", "middle"}, "date_order": {"mdy", "dmy", "ymd"}, "decimal": {"point", "comma"}, "required": {"yes", "no"},
}

func cellsOf(mapping *yaml.Node) (keys []string, cells map[string]string) {
	cells = map[string]string{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		keys, cells[pair[0].Value] = append(keys, pair[0].Value), cellText(pair[1])
	}
	return keys, cells
}

// WriteSheet writes the proposal as a workbook whose cells are all text, so that 007 and 10% stay as they are typed.
func (p *Proposal) WriteSheet(w io.Writer) error {
	fields := [][]string{slices.Concat(fieldHeadings, remarks)}
	for _, c := range p.columns {
		_, cells := cellsOf(nodeOf(c.field))
		cells[fieldHeading] = c.Name
		var row []string
		for _, heading := range fieldHeadings {
			row = append(row, cells[heading])
		}
		fields = append(fields, append(row, c.Type, c.example, strings.Join(c.notes, "; ")))
	}
	keys, cells := cellsOf(nodeOf(p.settings))
	if len(p.settings.Ignore) == 1 {
		cells["ignore"] = cellText(nodeOf([]string(p.settings.Ignore))) // Its name may have a comma.
	}
	settings := [][]string{{settingHeading, valueHeading, noteHeading}}
	for _, help := range settingHelp {
		name, note := help[0], help[1]
		settings = append(settings, []string{name, cells[name], note})
		keys = slices.DeleteFunc(keys, func(key string) bool { return key == name })
	}
	for _, key := range keys {
		settings = append(settings, []string{key, cells[key]})
	}

	book := excelize.NewFile()
	defer book.Close()
	_, err := book.NewSheet(settingsSheet)
	err = errors.Join(err,
		book.SetSheetName("Sheet1", fieldsSheet),
		fillSheet(book, fieldsSheet, fields, 18),
		fillSheet(book, settingsSheet, settings, 40))
	for i, heading := range fieldHeadings {
		if choices := fieldChoices[heading]; choices != nil {
			letters, _ := excelize.ColumnNumberToName(i + 1)
			list := excelize.NewDataValidation(true)
			list.SetSqref(fmt.Sprintf("%s2:%[1]s%d", letters, len(fields)+100))
			err = errors.Join(err, list.SetDropList(choices), book.AddDataValidation(fieldsSheet, list))
		}
	}
	if err != nil {
		return err
	}
	return book.Write(w)
}

func fillSheet(book *excelize.File, sheet string, rows [][]string, width float64) error {
	const textFormat = 49
	text, err := book.NewStyle(&excelize.Style{NumFmt: textFormat})
	bold, boldErr := book.NewStyle(&excelize.Style{NumFmt: textFormat, Font: &excelize.Font{Bold: true}})
	last, _ := excelize.ColumnNumberToName(len(rows[0]))
	err = errors.Join(err, boldErr,
		book.SetColStyle(sheet, "A:"+last, text),
		book.SetColWidth(sheet, "A", last, width),
		book.SetRowStyle(sheet, 1, 1, bold),
		book.SetPanes(sheet, &excelize.Panes{Freeze: true, XSplit: 1, YSplit: 1, TopLeftCell: "B2", ActivePane: "bottomRight"}))
	for i, row := range rows {
		err = errors.Join(err, book.SetSheetRow(sheet, fmt.Sprint("A", i+1), &row))
	}
	return err
}
