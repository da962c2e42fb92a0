package messages

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"
)

func TestCallRoundTrips(t *testing.T) {
	call := Call{
		ID: "c-1", Version: 2, Name: "n", Requester: "r", Purpose: "a < b\n", Jurisdiction: "ND", Line: "auto",
		Deadline: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Params: Arguments{"from": "2020-01-01"},
		Pattern: &Pattern{
			Name: "p", Requires: Requirements{HDS: "^1.0"}, Setup: "s", Extract: "e", Teardown: "t",
			Params:  map[string]Param{"from": {Type: ParamDate, Default: new("2019-01-01"), Optional: true, Description: "d"}},
			Results: []ResultSpec{{Name: "r", Keys: []string{"k"}, Count: "n", Additive: []string{"a"}}},
		},
	}
	var got Call
	must(t, Decode(Encode(&call), &got))
	if !reflect.DeepEqual(got, call) {
		t.Fatalf("got %+v, want %+v", got, call)
	}
}

func TestDigestIgnoresSpelling(t *testing.T) {
	var a, b Call
	must(t, Decode([]byte(`{"schema":"datacall.call.v1","id":"x","version":1,"deadline":"2030-01-01T00:00:00Z","params":{}}`), &a))
	must(t, Decode([]byte(`{ "version":1, "deadline":"2030-01-01T02:00:00+02:00", "id":"\u0078", "schema":"datacall.call.v1" }`), &b))
	if a.Digest() != b.Digest() {
		t.Error("one call spelled two ways has two digests")
	}
	b.Params = Arguments{"state": "ND"}
	if a.Digest() == b.Digest() || a.ApprovalDigest() == b.ApprovalDigest() {
		t.Error("an argument did not change the digests")
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	const head = `{"schema":"datacall.call.v1","id":"x","version":1`
	for _, c := range []struct {
		body string
		code Code
		says string
	}{
		{``, CodeMalformed, "not JSON"},
		{head + `} {}`, CodeMalformed, "not JSON"},
		{strings.Repeat("[", 500_000), CodeMalformed, "depth"},
		{head + `,"name":"` + "\xff" + `"}`, CodeMalformed, "UTF-8"},
		{head + `,"purpose":"\u0000"}`, CodeMalformed, "/purpose"},
		{head + `,"approved":true}`, CodeMalformed, "approved"},
		{head + `e999999999}`, CodeMalformed, "/version"},
		{head + `,"deadline":"9999-12-31T23:59:59-10:00"}`, CodeMalformed, "/deadline"},
		{head + `,"deadline":"soon"}`, CodeMalformed, "/deadline"},
		{head + `,"pattern":{"extract":""}}`, CodeMalformed, "/pattern/extract"},
		{`{"schema":"datacall.call.v1","id":"a.b","version":1}`, CodeMalformed, "/id"},
		{`{"schema":"datacall.call.v2"}`, CodeUnknown, "datacall.call.v2"},
		{strings.Repeat(" ", MaxMessageBytes+1), CodeTooLarge, "limit"},
	} {
		var refusal *Refusal
		err := Decode([]byte(c.body), new(Call))
		if !errors.As(err, &refusal) || refusal.Code != c.code || !strings.Contains(refusal.Reason, c.says) {
			t.Errorf("%.70q: got %v, want %s with %q", c.body, err, c.code, c.says)
		}
	}
}

func TestRepeatedKeyCannotHideAValue(t *testing.T) {
	var call Call
	must(t,
		Decode([]byte(`{"schema":"datacall.call.v1","id":"x","version":1,"pattern":{"setup":"\u0000"},"pattern":{"extract":"e"}}`), &call))
	if call.Pattern.Setup != "" {
		t.Fatalf("an unchecked setup came through: %q", call.Pattern.Setup)
	}
}

func TestSignature(t *testing.T) {
	pair, _ := nkeys.CreateUser()
	seed, _ := pair.Seed()
	signer, err := NewSigner(seed)
	must(t, err)
	signed := signer.Sign(
		Encode(&Manifest{Org: "o", CallID: "c", Version: 1, Run: 1, Approval: DigestOf(nil), SnapshotAt: time.Now(), Sets: []ResultSet{}}))
	_, err = signed.Open(signer.Key())
	must(t, err)
	if _, err := signed.Open("UOTHER"); !errors.Is(err, ErrCorrupt) {
		t.Errorf("another key: got %v", err)
	}
	signed.Body = append(signed.Body, ' ')
	if _, err := signed.Open(""); !errors.Is(err, ErrCorrupt) {
		t.Errorf("changed body: got %v", err)
	}
}

func TestOutOfTurnNamesStateAndOptions(t *testing.T) {
	_, err := StateSent.After(ActionApprove)
	if want := "cannot approve a call that is sent; possible now: withhold, rerun"; err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestOnlyTheCarrierPassesGates(t *testing.T) {
	for _, transition := range Transitions {
		gate := transition.To == StateApproved || transition.To == StateSent || transition.To == StateReleased
		if gate && transition.By != Carrier {
			t.Errorf("%s lets the %s reach %s", transition.Action, transition.By, transition.To)
		}
	}
}
