package elements

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/worker/model"
)

// catalogKeys are the keys of an element in YAML, and the columns of a sheet.
var catalogKeys = []string{
	"name", "version", "description", "type", "unit", "scale", "identifiers", "required",
	"min", "max", "at_least", "at_most", "pattern", "in", "valid_from", "valid_to", "combine", "over_time", "formula",
}

// readEntries passes on each entry as it is read, since one takes many times the memory of its element.
func readEntries(file *upload, found *Problems, each func(entry) error) error {
	if file.options.Format == "" && slices.Contains([]string{"", ".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
		return readYAMLEntries(file.Body, found, each)
	}
	return readSheetEntries(file, found, each)
}

func readYAMLEntries(from io.Reader, found *Problems, each func(entry) error) error {
	text, err := ReadDefinition(from)
	if err != nil {
		return err
	}
	document, err := DecodeYAML[struct{ Elements []yaml.Node }](text)
	if err != nil {
		return err
	}
	for _, node := range document.Elements {
		next := entry{place: fmt.Sprintf("line %d", node.Line), settings: map[string]setting{}}
		var values map[string]yaml.Node
		if node.Decode(&values) != nil {
			found.Add("%s: an element is keys with values, each key once", next.place)
			continue
		}
		for _, key := range catalogKeys {
			value, given := values[key]
			delete(values, key)
			if given && value.ShortTag() != "!!null" {
				next.settings[key] = yamlSetting(key, &value, found)
			}
		}
		for key, value := range values {
			found.Add("line %d: unknown key %q: use %s", value.Line, key, strings.Join(catalogKeys, ", "))
		}
		if err := each(next); err != nil {
			return err
		}
	}
	return nil
}

func yamlSetting(key string, value *yaml.Node, found *Problems) setting {
	read := setting{place: fmt.Sprintf("line %d (%s)", value.Line, key)}
	var text string
	if value.Decode(&text) == nil {
		read.field.Text = []byte(strings.TrimSpace(text))
	} else if key != "identifiers" && key != "in" || value.Decode(&read.items) != nil {
		found.Add("%s: takes a plain value; put text that starts with [ or { in quotes", read.place)
	}
	return read
}

// remarksColumn is passed over. Any other unknown column may be a misspelt rule, which must not be lost.
var remarksColumn = regexp.MustCompile(`(?i)^(note|remark|comment)`)

func readSheetEntries(file *upload, found *Problems, each func(entry) error) error {
	reader, err := file.open(catalogKeys)
	if err != nil {
		return err
	}
	defer reader.Close()
	if unknown := slices.DeleteFunc(slices.Clone(reader.Unmatched()), remarksColumn.MatchString); len(unknown) > 0 {
		return model.Invalid("unknown column %q: use %s, or start its heading with Notes", unknown[0], strings.Join(catalogKeys, ", "))
	}
	for {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		next := entry{place: fmt.Sprintf("row %d", record.Line), settings: map[string]setting{}}
		if record.Problem != "" {
			found.Add("%s %s", next.place, record.Problem)
			continue
		}
		for _, key := range catalogKeys {
			if column := reader.Index(key); column >= 0 && len(record.Fields[column].Text) > 0 {
				next.settings[key] = setting{place: reader.Place(record, column), field: record.Fields[column]}
			}
		}
		if err := each(next); err != nil {
			return err
		}
	}
}
