package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// agrees reports whether total rounds to figure. A null is a sum of nothing. size adds up the contributions' sizes.
func agrees(column messages.Column, figure []byte, total string, size float64) bool {
	sent, err := decimal.NewFromString(cmp.Or(string(figure), "0"))
	if err != nil {
		return false
	}
	// Postgres rounds each quotient to 16 digits or more, and a sum of floats depends on its order.
	noise := 1e-14
	switch column.Type {
	case "real":
		noise = 1e-5
	case "double precision":
		noise = 1e-11
	}
	tolerance := decimal.NewFromFloat(min(size, math.MaxFloat64) * noise)
	if figure != nil {
		halfOfLastPlace := decimal.New(5, min(sent.Exponent(), 0)-1)
		tolerance = tolerance.Add(halfOfLastPlace)
	}
	return decimal.RequireFromString(total).Sub(sent).Abs().LessThanOrEqual(tolerance)
}

// Conclude gives the verdict, and puts it in words. The explanation must have its checks and its Data.
func Conclude(e *model.Explanation) {
	var differences []string
	for _, check := range e.Checks {
		if !check.Agrees {
			sent := cmp.Or(check.Figure, "null")
			differences = append(differences, fmt.Sprintf("%s for %s, and the result has %s", check.Explained, check.Column, sent))
		}
	}
	switch {
	case len(differences) > 0:
		e.Verdict = model.Differs
		e.Finding = fmt.Sprintf(
			"These records do not give the figure: they come to %s. %s",
			strings.Join(differences, "; "),
			causes[e.Data],
		)
		return
	case len(e.Checks) > 0:
		e.Verdict, e.Finding = model.Agrees, agreements[e.Method]
	case e.Method == model.ByTables:
		e.Finding = "The pattern has no explain query for this result set, so its records are not known. This is what the result read."
	case e.Method == model.ByRecords:
		e.Finding = "These are the records of the figure's row. The figure is not a sum of them, so nothing was added up."
	default:
		e.Finding = "The result has no figure to check these records against, as when one was blanked for a small cell."
	}
	if e.Data == model.DataMoved && e.Method != model.ByTables {
		e.Finding += " The data has moved since the result was made, and these are the records as they are now."
	}
}

var agreements = map[model.ExplainMethod]string{
	model.BySum:           "The contributions add up to the figure.",
	model.ByDistinctCount: "A distinct count is not a sum. These records have as many distinct values as the figure says.",
	model.ByRatio:         "A ratio is not a sum. The contributions to its parts add up to those figures.",
}

var causes = map[model.DataSince]string{
	model.DataMoved:     "The data has moved since the result was made, and these are the records as they are now.",
	model.DataUnchanged: "The data has not moved, so the pattern's explain query does not match its extract.",
	model.DataUnknown:   "Either the data has moved since the result was made, or the pattern's explain query does not match its extract.",
}
