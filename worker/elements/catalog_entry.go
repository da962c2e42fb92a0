package elements

import (
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/model"
)

// entry is one element as a catalog file spells it, in YAML or in a sheet.
type entry struct {
	place    string
	settings map[string]setting
}

type setting struct {
	place string
	field pgvalue.Field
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

// entryReader gives an entry's settings their types, and notes those that do not fit.
type entryReader struct {
	entry
	parsers parsers
	found   *Problems
}

func (r entryReader) parse(key string, as model.ElementType, field pgvalue.Field) string {
	if len(field.Text) == 0 {
		return ""
	}
	value, _, err := r.parsers[as].Append(nil, field)
	if err != nil {
		r.found.Add("%s: %q: %v", r.placeOf(key), field.Text, err)
	}
	return string(value)
}

func (r entryReader) value(key string, as model.ElementType) string {
	return r.parse(key, as, r.settings[key].field)
}

func (r entryReader) word(key string) string { return strings.ToLower(r.value(key, model.Text)) }

// list takes a YAML list, or text with commas or semicolons between its items.
func (r entryReader) list(key string, as model.ElementType) (values []string) {
	items := r.settings[key].items
	if items == nil {
		items = strings.FieldsFunc(string(r.settings[key].field.Text), func(c rune) bool { return c == ',' || c == ';' })
	}
	for _, item := range items {
		if value := r.parse(key, as, pgvalue.Field{Text: []byte(strings.TrimSpace(item))}); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// element has version 0 if the file gives none.
func (r entryReader) element() model.Element {
	e := model.Element{
		Name: r.value("name", model.Text), Description: r.value("description", model.Text), Type: model.ElementType(r.word("type")),
		Unit: r.value("unit", model.Text), Scale: r.value("scale", model.Number), Identifiers: r.list("identifiers", model.Text),
		Required: r.value("required", model.Boolean) == "t", Pattern: r.value("pattern", model.Text),
		ValidFrom: r.value("valid_from", model.Date), ValidTo: r.value("valid_to", model.Date),
		Combine: model.Combination(r.word("combine")), OverTime: model.Combination(r.word("over_time")),
		Formula: r.value("formula", model.Text), AtLeast: r.word("at_least"), AtMost: r.word("at_most"),
	}
	if version := r.value("version", model.Integer); version != "" {
		e.Version, _ = strconv.Atoi(version)
		if e.Version < 1 {
			r.found.Add("%s: versions count from 1", r.placeOf("version"))
		}
	}
	if e.Type == "" && e.Formula != "" {
		e.Type = model.Number
	}
	if PostgresTypes[e.Type] == "" {
		r.found.Add("%s: %q is not a type: use number, integer, text, date or boolean", r.placeOf("type"), e.Type)
		return e
	}
	e.Min = r.value("min", e.Type)
	e.Max = r.value("max", e.Type)
	e.In = r.list("in", e.Type)
	return e
}
