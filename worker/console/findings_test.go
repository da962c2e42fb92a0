package console

import (
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/findings"
)

func TestRecordsAreNotCalledPolicyholders(t *testing.T) {
	measured := &findings.Disclosure{Verdict: findings.Cleared, Subjects: 5}
	if got := disclosureFinding(measured); got.Tone != toneGood {
		t.Errorf("with subjects, the finding is %+v", got)
	}
	measured.ByRecord = []string{"endorsement"}
	if got := disclosureFinding(measured); got.Tone == toneGood || !strings.Contains(got.Text, "5 records") {
		t.Errorf("without a subject, the finding is %+v", got)
	}
}
