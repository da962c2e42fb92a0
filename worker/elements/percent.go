package elements

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/model"
)

var percentUnit = regexp.MustCompile(`(?i)%|\bper ?cent|\bpct\b`)

// inPercent marks the elements whose cells are issued as text, since a number cell holds 0.05 where 5% was typed.
func inPercent(e model.Element) bool {
	return isNumeric(e) && percentUnit.MatchString(e.Unit)
}

func withoutPercentSign(field pgvalue.Field) pgvalue.Field {
	if number, signed := bytes.CutSuffix(bytes.TrimSpace(field.Text), []byte("%")); signed && len(number) > 0 {
		field.Text = number
	}
	return field
}

var errUnclearPercent = errors.New("is unclear, since a spreadsheet holds 5% as 0.05: format the cell as text and type it again, or " +
	"save the sheet as CSV")

// checkPercentCell refuses a number cell, which may hold either the percentage or a hundredth of it.
func checkPercentCell(field pgvalue.Field) error {
	if field.Kind == pgvalue.Native && string(field.Text) != "0" {
		return errUnclearPercent
	}
	return nil
}
