package draft

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// A workbook has a sheet with a row for each setting, and one with a row for each field.
const (
	settingsSheet, settingHeading, valueHeading = "Feed", "setting", "value"
	fieldsSheet, fieldHeading                   = "Fields", "name"
	noteHeading                                 = "note"
)

// remarks are the columns that are only for people.
var remarks = []string{"column_type", "sample", noteHeading}

// listedFaults bounds the cells that one error names.
const listedFaults = 20

// Sheet is a definition that was read from a workbook.
type Sheet struct {
	YAML string
	// cells has the cell of each value, by field and setting. The feed's own settings have no field, and the cell
	// of a field's name has no setting.
	cells map[[2]string]string

	root   *yaml.Node
	check  func(yaml string) error
	faults []error
}

// Cell is the cell of a field's setting, or else of the field's name. If no field has that name, it is the cell of
// the feed's setting of that name.
func (s *Sheet) Cell(field, setting string) string {
	return cmp.Or(s.cells[[2]string{field, setting}], s.cells[[2]string{field, ""}], s.cells[[2]string{"", field}])
}

// ReadSheet turns a workbook into YAML. Each cell goes through check as a definition of its own, so that an error can name it.
func ReadSheet(workbook []byte, check func(yaml string) error) (*Sheet, error) {
	s := &Sheet{cells: map[[2]string]string{}, root: &yaml.Node{Kind: yaml.MappingNode}, check: check}
	err := s.eachRow(workbook, settingsSheet, []string{settingHeading, valueHeading}, func(setting, heading, text, cell string) {
		if heading == valueHeading {
			path := strings.Split(setting, ".")
			s.cells[[2]string{"", path[0]}] = cell
			s.set(path, text, cell)
		}
	})
	err = cmp.Or(err, s.eachRow(workbook, fieldsSheet, fieldHeadings, func(field, heading, text, cell string) {
		s.cells[[2]string{field, heading}] = cell
		s.set([]string{"fields", field, heading}, text, cell)
	}))
	if err = cmp.Or(err, errors.Join(s.faults[:min(len(s.faults), listedFaults)]...)); err != nil {
		return nil, err
	}
	var text strings.Builder
	err = writeYAML(&text, s.root)
	s.YAML = text.String()
	return s, err
}

// eachRow visits the cells that are not blank, with the first expected column of their row.
func (s *Sheet) eachRow(workbook []byte, sheet string, expected []string, visit func(name, heading, text, cell string)) error {
	options := tabular.ReadOptions{Format: tabular.XLSX, Sheet: sheet, Totals: tabular.LoadTotals}
	reader, err := tabular.Open(bytes.NewReader(workbook), "", expected, options)
	if err != nil {
		return err
	}
	defer reader.Close()
	first := reader.Index(expected[0])
	if first < 0 {
		return fmt.Errorf("the sheet %s has no column %q", sheet, expected[0])
	}
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if record.Problem != "" {
			s.faults = append(s.faults, fmt.Errorf("%s, row %d: %s", sheet, record.Line, record.Problem))
			continue
		}
		name := string(record.Fields[first].Text)
		if sheet == fieldsSheet {
			s.cells[[2]string{name, ""}] = reader.Place(record, first)
		}
		for i, field := range record.Fields {
			heading, cell := strings.Join(strings.Fields(strings.ToLower(reader.Columns()[i])), "_"), reader.Place(record, i)
			switch {
			case i == first || len(field.Text) == 0 || slices.Contains(remarks, heading):
			case field.Kind == pgvalue.Failed:
				s.faults = append(s.faults, fmt.Errorf("%s: the cell holds an error", cell))
			case name == "":
				s.faults = append(s.faults, fmt.Errorf("%s: its row has no %s", cell, expected[0]))
			default:
				visit(name, heading, string(field.Text), cell)
			}
		}
	}
}

var yamlPlace = regexp.MustCompile(`^(yaml: )?line \d+: `)

func (s *Sheet) set(path []string, text, cell string) {
	value, err := valueOf(path[len(path)-1], text)
	if err == nil {
		alone := &yaml.Node{Kind: yaml.MappingNode}
		_ = insert(alone, path, value) // Nothing is in its way.
		var encoded []byte
		encoded, err = yaml.Marshal(alone)
		if err == nil {
			err = cmp.Or(s.check(string(encoded)), insert(s.root, path, value))
		}
	}
	if err != nil {
		s.faults = append(s.faults, fmt.Errorf("%s: %s", cell, yamlPlace.ReplaceAllString(err.Error(), "")))
	}
}

func insert(mapping *yaml.Node, path []string, value *yaml.Node) error {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == path[0] && (len(path) == 1 || pair[1].Kind != yaml.MappingNode) {
			return errors.New("this is set in an earlier row too")
		} else if pair[0].Value == path[0] {
			return insert(pair[1], path[1:], value)
		}
	}
	for _, key := range slices.Backward(path[1:]) {
		value = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(key), value}}
	}
	mapping.Content = append(mapping.Content, scalar(path[0]), value)
	return nil
}

// How the cells of some settings are read. The others are scalars, or YAML if they start with a bracket or a brace.
var (
	verbatim = []string{
		"pattern", "sql", "where", "default", "value", "join", "min", "max", "description", "cron", "query", "files", "delimiter",
	}
	lists = []string{"key", "ignore", "omit", "clean", "in", "nulls", "columns", "by", "email", "webhooks", "on"}
)

func valueOf(setting, text string) (*yaml.Node, error) {
	switch {
	case slices.Contains(verbatim, setting):
		return scalar(text), nil
	case text[0] == '[' || text[0] == '{':
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			return nil, err
		}
		return document.Content[0], nil
	case slices.Contains(lists, setting):
		return nodeOf(splitTrimmed(text, ",")), nil
	case setting == "dictionary":
		table, column, found := strings.Cut(text, ".")
		if !found {
			return nil, errors.New("write a dictionary as table.column")
		}
		return nodeOf(map[string]string{"table": table, "column": column}), nil
	case setting == "translate":
		pairs := map[string]string{}
		for _, pair := range splitTrimmed(text, ";,\n") {
			code, meaning, found := strings.Cut(pair, "=")
			if _, twice := pairs[strings.TrimSpace(code)]; !found || twice {
				return nil, errors.New("write a translation as M=male; F=female, with each code once")
			}
			pairs[strings.TrimSpace(code)] = strings.TrimSpace(meaning)
		}
		return nodeOf(pairs), nil
	case text == "null" || text == "Null" || text == "NULL" || text == "~":
		return scalar(text), nil
	}
	// Without a tag, it is a number or a truth value to a setting that takes one.
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text}, nil
}

func splitTrimmed(text, separators string) (items []string) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
