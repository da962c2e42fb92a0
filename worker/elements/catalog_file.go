package elements

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

const maxCatalogEntries = 100_000

// catalogKeys are the keys of an element in YAML, and the columns of a sheet.
var catalogKeys = []string{
	"name", "version", "description", "type", "unit", "scale", "identifiers", "required",
	"min", "max", "pattern", "in", "valid_from", "valid_to", "combine", "over_time", "formula",
}

// entry is one element as a catalog file spells it, in YAML or in a sheet.
type entry struct {
	place    string
	settings map[string]setting
}

type setting struct {
	place string
	field tabular.Field
	// items is set where YAML has a list.
	items []string
}

// placeOf is where key is, or should be.
func (e entry) placeOf(key string) string {
	if found, ok := e.settings[key]; ok {
		return found.place
	}
	return e.place + " (" + key + ")"
}

func readEntries(file *upload, found *problems) ([]entry, error) {
	if file.options.Format == "" && slices.Contains([]string{"", ".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
		return readYAMLEntries(file.Body, found)
	}
	return readSheetEntries(file, found)
}

func readYAMLEntries(from io.Reader, found *problems) ([]entry, error) {
	text, err := readDefinition(from)
	if err != nil {
		return nil, err
	}
	document, err := decodeYAML[struct{ Elements []yaml.Node }](text)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, node := range document.Elements {
		next := entry{place: fmt.Sprintf("line %d", node.Line), settings: map[string]setting{}}
		var values map[string]yaml.Node
		if node.Decode(&values) != nil {
			found.add("%s: an element is keys with values, each key once", next.place)
			continue
		}
		for _, key := range catalogKeys {
			value, given := values[key]
			if delete(values, key); given && value.ShortTag() != "!!null" {
				next.settings[key] = yamlSetting(key, &value, found)
			}
		}
		for key, value := range values {
			found.add("line %d: unknown key %q: use %s", value.Line, key, strings.Join(catalogKeys, ", "))
		}
		entries = append(entries, next)
	}
	return entries, nil
}

func yamlSetting(key string, value *yaml.Node, found *problems) setting {
	read := setting{place: fmt.Sprintf("line %d (%s)", value.Line, key)}
	var text string
	if value.Decode(&text) == nil {
		read.field.Text = []byte(strings.TrimSpace(text))
	} else if key != "identifiers" && key != "in" || value.Decode(&read.items) != nil {
		found.add("%s: takes a plain value; put text that starts with [ or { in quotes", read.place)
	}
	return read
}

// remarksColumn is passed over. Any other unknown column may be a misspelt rule, which must not be lost.
var remarksColumn = regexp.MustCompile(`(?i)^(note|remark|comment)`)

func readSheetEntries(file *upload, found *problems) ([]entry, error) {
	reader, err := file.open(catalogKeys)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if unknown := slices.DeleteFunc(slices.Clone(reader.Unmatched()), remarksColumn.MatchString); len(unknown) > 0 {
		return nil, client.Invalid("unknown column %q: use %s, or start its heading with Notes", unknown[0], strings.Join(catalogKeys, ", "))
	}
	var entries []entry
	for len(entries) <= maxCatalogEntries {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		next := entry{place: fmt.Sprintf("row %d", record.Line), settings: map[string]setting{}}
		if record.Problem != "" {
			found.add("%s %s", next.place, record.Problem)
			continue
		}
		record = record.Clone()
		for _, key := range catalogKeys {
			if column := reader.Index(key); column >= 0 && len(record.Fields[column].Text) > 0 {
				next.settings[key] = setting{place: reader.Place(record, column), field: record.Fields[column]}
			}
		}
		entries = append(entries, next)
	}
	return entries, nil
}

// entryReader gives an entry's settings their types, and notes those that do not fit.
type entryReader struct {
	entry
	parsers parsers
	found   *problems
}

func (r entryReader) parse(key string, as client.ElementType, field tabular.Field) string {
	if len(field.Text) == 0 {
		return ""
	}
	value, _, err := r.parsers[as].Append(nil, field)
	if err != nil {
		r.found.add("%s: %q: %v", r.placeOf(key), field.Text, err)
	}
	return string(value)
}

func (r entryReader) value(key string, as client.ElementType) string {
	return r.parse(key, as, r.settings[key].field)
}

func (r entryReader) word(key string) string { return strings.ToLower(r.value(key, client.Text)) }

// list takes a YAML list, or text with commas or semicolons between its items.
func (r entryReader) list(key string, as client.ElementType) (values []string) {
	items := r.settings[key].items
	if items == nil {
		items = strings.FieldsFunc(string(r.settings[key].field.Text), func(c rune) bool { return c == ',' || c == ';' })
	}
	for _, item := range items {
		if value := r.parse(key, as, tabular.Field{Text: []byte(strings.TrimSpace(item))}); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// element has version 0 if the file gives none.
func (r entryReader) element() client.Element {
	e := client.Element{
		Name: r.value("name", client.Text), Description: r.value("description", client.Text), Type: client.ElementType(r.word("type")),
		Unit: r.value("unit", client.Text), Scale: r.value("scale", client.Number), Identifiers: r.list("identifiers", client.Text),
		Required: r.value("required", client.Boolean) == "t", Pattern: r.value("pattern", client.Text),
		ValidFrom: r.value("valid_from", client.Date), ValidTo: r.value("valid_to", client.Date),
		Combine: client.Combination(r.word("combine")), OverTime: client.Combination(r.word("over_time")), Formula: r.value("formula", client.Text),
	}
	if version := r.value("version", client.Integer); version != "" {
		if e.Version, _ = strconv.Atoi(version); e.Version < 1 {
			r.found.add("%s: versions count from 1", r.placeOf("version"))
		}
	}
	if e.Type == "" && e.Formula != "" {
		e.Type = client.Number
	}
	if postgresTypes[e.Type] == "" {
		r.found.add("%s: %q is not a type: use number, integer, text, date or boolean", r.placeOf("type"), e.Type)
		return e
	}
	e.Min, e.Max, e.In = r.value("min", e.Type), r.value("max", e.Type), r.list("in", e.Type)
	return e
}
