package tabular

import (
	"errors"
	"fmt"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// Layout describes the records of a fixed-width file.
type Layout struct {
	// RecordLength is for a file that has no line ends, as mainframes write them.
	RecordLength int `json:"record_length,omitempty" yaml:"record_length,omitempty"`
	// Positions says what starts and lengths count in UTF-8. By default they count
	// characters, and a line that may have been padded in bytes is rejected.
	Positions Positions `json:"positions,omitempty" yaml:"positions,omitempty"`
	// Fields are those that every record has.
	Fields []LayoutField `json:"fields,omitempty" yaml:"fields,omitempty"`
	// TypeField names the one of Fields whose value chooses among Types.
	TypeField string       `json:"type_field,omitempty" yaml:"type_field,omitempty"`
	Types     []RecordType `json:"types,omitempty" yaml:"types,omitempty"`
}

// Positions is the unit of a [Layout].
type Positions string

// The values of [Layout.Positions].
const (
	InCharacters Positions = "characters"
	InBytes      Positions = "bytes"
)

// LayoutField is a field's place, counted from 1.
type LayoutField struct {
	Name   string `json:"name" yaml:"name"`
	Start  int    `json:"start" yaml:"start"`
	Length int    `json:"length" yaml:"length"`
}

// RecordType is one kind of record in a file that mixes several. The fields of
// the other kinds are null in it; kinds may share a field's name.
type RecordType struct {
	Name string `json:"name" yaml:"name"`
	// Codes are the values of the layout's TypeField that mean this kind.
	Codes  []string      `json:"codes" yaml:"codes"`
	Fields []LayoutField `json:"fields,omitempty" yaml:"fields,omitempty"`
	// Skip leaves these records out, as for a header or trailer.
	Skip bool `json:"skip,omitempty" yaml:"skip,omitempty"`
}

// Columns are the names of the fields of every type, as [Reader.Columns] gives them.
func (l *Layout) Columns() []string {
	var names []string
	add := func(fields []LayoutField) {
		for _, field := range fields {
			if !slices.Contains(names, field.Name) {
				names = append(names, field.Name)
			}
		}
	}
	add(l.Fields)
	for _, kind := range l.Types {
		add(kind.Fields)
	}
	return names
}

func (f LayoutField) position() string {
	if f.Length == 1 {
		return fmt.Sprintf("position %d", f.Start)
	}
	return fmt.Sprintf("position %d-%d", f.Start, f.Start+f.Length-1)
}

func (l *Layout) typeField() int {
	return slices.IndexFunc(l.Fields, func(field LayoutField) bool { return field.Name == l.TypeField })
}

// maxLayoutLength leaves room for a record of the widest characters.
const maxLayoutLength = badinput.MaxRecordBytes / 4

func (l *Layout) validate() error {
	if err := badinput.CheckChoice("layout: positions", l.Positions, InCharacters, InBytes); err != nil {
		return err
	}
	count := len(l.Fields)
	for _, kind := range l.Types {
		count += len(kind.Fields)
	}
	switch {
	case len(l.Fields) == 0 || count > maxColumns:
		return fmt.Errorf("layout needs from 1 to %d fields", maxColumns)
	case l.RecordLength < 0 || l.RecordLength > maxLayoutLength:
		return fmt.Errorf("layout: record_length must be from 1 to %d", maxLayoutLength)
	case (l.TypeField != "" || len(l.Types) > 0) && (l.typeField() < 0 || len(l.Types) == 0):
		return errors.New("layout: types go with a type_field, which names one of fields")
	}
	names, codes := map[string]bool{"": true}, map[string]bool{}
	for _, kind := range l.Types {
		if names[kind.Name] || len(kind.Codes) == 0 {
			return fmt.Errorf("layout: type %q needs a name of its own, and codes", kind.Name)
		}
		names[kind.Name] = true
		for _, code := range kind.Codes {
			if codes[code] {
				return fmt.Errorf("layout: the code %q is listed twice", code)
			}
			codes[code] = true
		}
		if err := validateFields(slices.Concat(l.Fields, kind.Fields)); err != nil {
			return err
		}
	}
	return validateFields(l.Fields)
}

func validateFields(fields []LayoutField) error {
	names := map[string]bool{"": true}
	for _, field := range fields {
		if names[field.Name] {
			return fmt.Errorf("layout: field %q needs a name of its own", field.Name)
		}
		names[field.Name] = true
		if min(field.Start, field.Length) < 1 || max(field.Start, field.Length) > maxLayoutLength {
			return fmt.Errorf("layout: field %q needs a start and a length from 1 to %d", field.Name, maxLayoutLength)
		}
	}
	return nil
}
