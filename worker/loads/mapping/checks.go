package mapping

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

var numericType = regexp.MustCompile(`^(smallint|int|bigint|numeric|decimal|real|double)`)

func (v *variable) isNumber() bool {
	return numericType.MatchString(v.valueType) && builtinType.MatchString(v.valueType)
}

func (v *variable) require(reason string, passes func(value []byte) bool) {
	var failure error = fault(reason)
	v.checks = append(v.checks, func(value []byte) error {
		if passes(value) {
			return nil
		}
		return failure
	})
}

func (c *compiler) defineChecks(v *variable, field Field) error {
	if err := at(v.name, "min", v.limit(field.Min, -1, "is below the minimum, ")); err != nil {
		return err
	}
	if err := at(v.name, "max", v.limit(field.Max, +1, "is above the maximum, ")); err != nil {
		return err
	}
	if field.Pattern != "" {
		if _, err := regexp.Compile(field.Pattern); err != nil {
			return at(v.name, "pattern", wrong("%v", err))
		}
		whole, err := regexp.Compile(`^(?:` + field.Pattern + `)$`)
		if err != nil {
			return at(v.name, "pattern", wrong("%v", err))
		}
		v.require("does not match the pattern "+field.Pattern, func(value []byte) bool { return whole.Match(v.unpadded(value)) })
	}
	if field.In != nil {
		for _, text := range field.In {
			if _, err := v.constant(text); err != nil {
				return at(v.name, "in", err)
			}
		}
		v.oneOf(field.In, fmt.Sprintf("is not one of %.200s", strings.Join(field.In, ", ")))
	}
	if d := field.Dictionary; d != nil {
		pairs, err := c.readPairs(c.ctx, d.Table, d.Column, d.Column)
		if err != nil {
			return at(v.name, "dictionary", err)
		}
		v.oneOf(slices.Collect(maps.Keys(pairs)), fmt.Sprintf("is not in %s.%s", d.Table, d.Column))
	}
	return nil
}

// limit refuses values on one side of a bound. Dates and times sort as their text does.
func (v *variable) limit(text *string, side int, reason string) error {
	if text == nil {
		return nil
	}
	if v.isNumber() {
		bound, err := decimal.NewFromString(*text)
		if err != nil {
			return wrong("%q is not a number", *text)
		}
		near := bound.InexactFloat64()
		v.require(reason+*text, func(value []byte) bool {
			// Rounding keeps the order of numbers, so floats decide unless they are equal.
			if rough, err := strconv.ParseFloat(string(value), 64); err == nil && rough != near {
				return cmp.Compare(rough, near) != side
			}
			number, err := decimal.NewFromString(string(value))
			return err == nil && number.Cmp(bound) != side
		})
		return nil
	}
	bound, err := v.constant(*text)
	v.require(reason+*text, func(value []byte) bool { return bytes.Compare(value, bound) != side })
	return err
}

func (v *variable) unpadded(value []byte) []byte {
	if strings.HasPrefix(v.valueType, "char") && !strings.Contains(v.valueType, "varying") {
		return bytes.TrimRight(value, " ")
	}
	return value
}

// oneOf passes over entries that are no values of the variable's type, as nothing could equal them.
func (v *variable) oneOf(entries []string, reason string) {
	isNumber := v.isNumber()
	identity := func(value []byte) []byte {
		if isNumber && bytes.Contains(value, []byte(".")) && !bytes.Contains(value, []byte("e")) {
			return bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
		}
		return value
	}
	allowed := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if value, err := v.constant(entry); err == nil {
			allowed[string(identity(value))] = true
		}
	}
	v.require(reason, func(value []byte) bool { return allowed[string(identity(value))] })
}
