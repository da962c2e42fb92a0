package mapping

import (
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// Checker is a field's checks apart from any mapping, for values whose type is known only row by row.
type Checker struct{ checks []func(value []byte) error }

// NewChecker takes a field's Type, Min, Max, Pattern and In. What is wrong with them is an [*Error].
func NewChecker(name string, field Field) (checker Checker, err error) {
	v := &variable{name: name, valueType: field.Type}
	v.plain, err = pgvalue.NewParser(v.valueType, pgvalue.ValueOptions{})
	if err != nil {
		return Checker{}, err
	}
	err = new(compiler).defineChecks(v, Field{Min: field.Min, Max: field.Max, Pattern: field.Pattern, In: field.In})
	return Checker{v.checks}, err
}

// Check says why a value, as its type's parser gave it, is to be rejected. It never quotes the value.
func (c Checker) Check(value []byte) error {
	for _, check := range c.checks {
		if err := check(value); err != nil {
			return err
		}
	}
	return nil
}
