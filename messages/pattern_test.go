package messages

import "testing"

func TestOnlyAnExplainQueryThatIsThereChangesADigest(t *testing.T) {
	p := Pattern{Extract: "SELECT 1", Results: []ResultSpec{{Name: "one"}}}
	released := DigestOf([]byte(`{"extract":"SELECT 1","results":[{"name":"one"}]}`))
	if p.Digest() != released {
		t.Error("the digest of a released pattern has changed")
	}
	p.Results[0].Explain = "SELECT 2"
	if p.Digest() == released || len(p.Scripts()) != 2 {
		t.Errorf("an approval would not cover the explain query, or not show it: %v", p.Scripts())
	}
}

func TestResultSpecRefusesWhatCannotBeCombined(t *testing.T) {
	sums := []string{"loss", "premium"}
	must(t, ResultSpec{Additive: sums, Max: []string{"largest"}, Ratios: map[string]Ratio{"ratio": {"loss", "premium"}}}.Check())
	for name, spec := range map[string]ResultSpec{
		"a sum that is also a maximum": {Additive: sums, Max: []string{"loss"}},
		"a maximum and a minimum":      {Max: []string{"day"}, Min: []string{"day"}},
		"a ratio that is also a sum":   {Additive: sums, Ratios: map[string]Ratio{"loss": {"loss", "premium"}}},
		"a part that is not summed":    {Additive: sums, Ratios: map[string]Ratio{"ratio": {"loss", "earned"}}},
	} {
		if spec.Check() == nil {
			t.Errorf("%s was taken", name)
		}
	}
}
