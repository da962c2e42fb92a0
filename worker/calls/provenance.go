package calls

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/worker/loads"
)

// reader is a run's name in the account of loads, and in a feed's notification.
func (c *call) reader(v *version, run int) string {
	return fmt.Sprintf("call %s version %d run %d", c.id, v.Version, run)
}

// noteBasis records the loads that a result was made from. One whose tables
// may lack records waits for a person, and its manifest counts the rejects.
func (c *call) noteBasis(v *version, made *extraction) {
	basis, report := &made.report.Loads, &made.report
	loads.AddReader(c.tx, c.reader(v, v.Run), basis)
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
