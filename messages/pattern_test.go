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
