package calls

import (
	"fmt"
	"strings"
)

// weighProvenance makes a result whose tables may lack records wait for a person, and counts the rejects in its manifest.
func (made *extraction) weighProvenance() {
	basis, report := &made.report.Loads, &made.report
	made.manifest.Rejected, report.Rejected = int(basis.Rejected), int(basis.Rejected)
	if open := basis.Rejected - basis.Dismissed; open > 0 {
		reason := fmt.Sprintf("its tables lack rejected records that were neither corrected nor dismissed (%d)", open)
		report.Holds = append(report.Holds, reason)
	}
	if len(basis.Held) > 0 {
		report.Holds = append(report.Holds, "loads into its tables were held: "+strings.Join(basis.Held, ", "))
	}
	if len(basis.Late) > 0 {
		report.Holds = append(report.Holds, "feeds into its tables were late: "+strings.Join(basis.Late, ", "))
	}
}
