package loads

import (
	"fmt"
	"regexp"

	"github.com/shopspring/decimal"
)

// Threshold is a share such as "10%", a count such as "500", both as in
// "10% and 500", or "none". With both, only what is over both passes it.
type Threshold string

var thresholdForm = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?) ?%(?: and (\d+))?|(\d+)|none|)$`)

// Check refuses any other text. Empty is none.
func (t Threshold) Check() error {
	if !thresholdForm.MatchString(string(t)) {
		return fmt.Errorf("%q is not a share such as 10%%, a count such as 500, both as in 10%% and 500, or none", t)
	}
	return nil
}

// passedBy goes by the share alone where everything is at stake, however little that is.
func (t Threshold) passedBy(count, of int64, everything bool) bool {
	parts := thresholdForm.FindStringSubmatch(string(t))
	share, least, counted := parts[1], parts[2]+parts[3], decimal.NewFromInt(count)
	overCount := least != "" && counted.GreaterThan(decimal.RequireFromString(least))
	if share == "" {
		return overCount
	}
	overShare := counted.Shift(2).GreaterThan(decimal.RequireFromString(share).Mul(decimal.NewFromInt(of)))
	return overShare && (overCount || least == "" || everything)
}
