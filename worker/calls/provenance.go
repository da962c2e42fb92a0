package calls

import (
	"fmt"
	"strings"
)

// reader is a run's name in the account of loads, and in a feed's notification.
func (c *call) reader(v *version, run int) string {
	return fmt.Sprintf("call %s version %d run %d", c.id, v.Version, run)
}

// weighBasis makes a result whose tables may lack records wait for a person, and counts the rejects in its manifest.
func (made *extraction) weighBasis() {
	basis, report := &made.report.Loads, &made.report
	made.manifest.Rejected, report.Rejected = int(basis.Rejected), int(basis.Rejected)
	if basis.Rejected > 0 {
		report.Holds = append(report.Holds, fmt.Sprintf("its tables lack rejected records that were neither corrected nor dismissed (%d)", basis.Rejected))
	}
	if len(basis.Held) > 0 {
		report.Holds = append(report.Holds, "loads into its tables were held: "+strings.Join(basis.Held, ", "))
	}
	if len(basis.Late) > 0 {
		report.Holds = append(report.Holds, "feeds into its tables were late: "+strings.Join(basis.Late, ", "))
	}
}
