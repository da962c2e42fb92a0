package mapping

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// variable is a [Field], a parameter or a condition, compiled.
type variable struct {
	name      string
	index     int
	scope     *scope
	valueType string
	options   pgvalue.ValueOptions
	// wanted is set once something uses it.
	wanted bool

	// Its text comes from the source's columns, from another variable, from an expression, or is only the fallback.
	columns []int
	join    []byte
	same    *variable
	sql     string
	// inputs are the expression's, by the names that it calls them. gates must hold for it to be evaluated.
	inputs    map[string]*variable
	gates     []*variable
	condition bool
	// madeFrom has same, or else the inputs in the order of their names.
	madeFrom []*variable

	steps []step
	// parser reads the source's spelling, and plain the mapping's own.
	parser, plain *pgvalue.Parser
	fallback      []byte
	required      bool
	checks        []func(value []byte) error
	// asRead is set if it is one column, which only needs parsing. Most are.
	asRead bool
}

// fault is why a record is rejected. It never quotes the record.
type fault string

func (f fault) Error() string { return string(f) }

const errRequired = fault("is required")

// builtinType matches the types that a field can declare, and that expressions see as such.
var builtinType = regexp.MustCompile(`^(text|varchar|character varying|char|character|smallint|integer|int|bigint|` +
	`numeric|decimal|real|double precision|boolean|date|time|timestamp|timestamptz|uuid|json|jsonb)` +
	`(\(\d+(, ?-?\d+)?\))?( with(out)? time zone)?$`)

func (c *compiler) define(s *scope, name string, field Field, condition bool) (*variable, error) {
	v := &variable{name: name, valueType: cmp.Or(field.Type, s.columnType(name), "text"), required: field.Required, condition: condition}
	if field.Type != "" && !builtinType.MatchString(field.Type) {
		return nil, at(name, "type", wrong("%q is not a type such as text, integer, numeric(12,2), date, timestamp or boolean", field.Type))
	}
	if err := c.defineSource(s, v, field); err != nil {
		return nil, err
	}
	if v.same != nil {
		v.madeFrom = []*variable{v.same}
	}
	for _, name := range sortedKeys(v.inputs) {
		v.madeFrom = append(v.madeFrom, v.inputs[name])
	}
	// What was not spelled by the source is in Postgres's own spelling.
	v.options = pgvalue.ValueOptions{TimeZone: cmp.Or(field.TimeZone, c.Values.TimeZone)}
	spelling := v.options
	if v.columns != nil || v.same != nil && v.same.valueType == "text" {
		spelling = field.Or(c.Values)
	}
	var err error
	v.parser, err = pgvalue.NewParser(v.valueType, spelling)
	if err != nil {
		return nil, at(name, "", wrong("%v", err))
	}
	v.plain, _ = pgvalue.NewParser(v.valueType, v.options) // These options are among those just taken.
	for _, part := range []func(*variable, Field) error{c.defineSteps, c.defineChecks} {
		if err := part(v, field); err != nil {
			return nil, err
		}
	}
	v.asRead = len(v.columns) == 1 && len(v.steps)+len(v.checks) == 0 && v.fallback == nil && !v.required
	return c.add(s, v), nil
}

func (c *compiler) defineSource(s *scope, v *variable, field Field) (err error) {
	given := 0
	for _, isSet := range []bool{field.From != nil, field.Value != nil, field.Same != "", field.SQL != ""} {
		if isSet {
			given++
		}
	}
	if given > 1 {
		return at(v.name, "from", wrong("give only one of from, value, field and sql"))
	}
	switch {
	case field.Value != nil:
	case field.Same != "":
		v.same, err = c.input(s, v.name, field, field.Same)
		if err != nil {
			return err
		} else if v.same == nil {
			return at(v.name, "field", wrong("there is no field %q", field.Same))
		}
		if field.Type == "" && s.columnType(v.name) == "" {
			v.valueType = v.same.valueType
		}
		if v.same.sql != "" {
			v.sql = "same"
			v.inputs = map[string]*variable{"same": v.same}
			v.gates = s.gates()
			v.same = nil
		}
	case field.SQL != "":
		v.sql = field.SQL
		v.inputs = map[string]*variable{}
		v.gates = s.gates()
		for _, name := range namesIn(field.SQL) {
			if input, err := c.input(s, v.name, field, name); err != nil {
				return err
			} else if input != nil {
				v.inputs[name] = input
			}
		}
	default:
		return c.defineColumns(v, field)
	}
	return nil
}

func (c *compiler) defineColumns(v *variable, field Field) error {
	from := field.From
	if from == nil {
		from = []string{v.name}
		if field.Default != nil && c.column(v.name) < 0 {
			return nil
		}
	}
	for _, name := range from {
		column := c.column(name)
		if column < 0 {
			return at(v.name, "from", wrong("the source has no column %q", name))
		}
		v.columns, c.used[column] = append(v.columns, column), true
	}
	v.join = []byte(" ")
	if field.Join != nil {
		v.join = []byte(*field.Join)
	}
	return nil
}

// constant reads a value that the mapping itself spells. Empty text is null.
func (v *variable) constant(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	value, _, err := v.plain.Append(nil, pgvalue.Field{Text: []byte(text), Kind: pgvalue.Native})
	if err != nil {
		return nil, wrong("%q %v", text, err)
	}
	return value, nil
}

// gather is the variable's text in a record, before any step.
func (v *variable) gather(r *record, source *tabular.Record) (field pgvalue.Field) {
	switch {
	case len(v.columns) == 1:
		return source.Fields[v.columns[0]]
	case v.same != nil && v.same.valueType == "text":
		return pgvalue.Field{Text: r.values[v.same.index]}
	case v.same != nil:
		return pgvalue.Field{Text: r.values[v.same.index], Kind: pgvalue.Native}
	}
	for _, column := range v.columns {
		if part := source.Fields[column]; part.Unusable() {
			return part
		} else if len(part.Text) > 0 {
			if field.Text != nil {
				field.Text = append(field.Text, v.join...)
			}
			field.Text = append(field.Text, part.Text...)
		}
	}
	return field
}

// take runs the variable's steps and checks on a field, and stores the value or the fault in r.
func (v *variable) take(r *record, field pgvalue.Field) {
	value, err := v.convert(r, field)
	if v.fallback != nil && err == nil && isBlank(value) {
		value = v.fallback
	}
	if v.required && err == nil && isBlank(value) {
		err = errRequired
	}
	if err == nil && len(v.checks) > 0 {
		err = v.check(value)
	}
	r.values[v.index] = value
	if err != nil {
		r.blame(v, err)
	}
}

// check passes a blank, which only required refuses.
func (v *variable) check(value []byte) (err error) {
	for i := 0; i < len(v.checks) && err == nil && len(value) > 0; i++ {
		err = v.checks[i](value)
	}
	return err
}

func isBlank(value []byte) bool { return len(bytes.TrimSpace(value)) == 0 }

func (v *variable) convert(r *record, field pgvalue.Field) (value []byte, err error) {
	for i := 0; i < len(v.steps) && field.Text != nil && !field.Unusable(); i++ {
		var final bool
		field.Text, final, err = v.steps[i](field.Text)
		if final || err != nil {
			return field.Text, err
		}
	}
	return r.parse(v.parser, field)
}
