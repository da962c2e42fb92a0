package messages

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"
)

func TestProtocolHasTheTestVectors(t *testing.T) {
	seed, err := nkeys.EncodeSeed(nkeys.PrefixByteUser, bytes.Repeat([]byte{7}, 32))
	must(t, err)
	signer, err := NewSigner(seed)
	must(t, err)
	doc := readDoc(t, "protocol.md")
	vector := func(name, value string) {
		if line := "\n" + name + ": " + value + "\n"; !strings.Contains(doc, line) {
			t.Errorf("docs/protocol.md should have:%s", line)
		}
	}
	given := func(name string) []byte {
		return []byte(regexp.MustCompile("\n" + name + ": (.*)\n").FindStringSubmatch(doc)[1])
	}
	vector("key", signer.Key())

	var call Call
	must(t, Decode(given("call"), &call))
	vector("call signature", signer.SignCall("acme", given("call")).Signature)
	vector("approved", string(mustMarshal(approval{Pattern: call.Pattern, Params: call.Params})))
	vector("approval", string(call.ApprovalDigest()))

	// The page is given, since two versions of zstd need not compress alike.
	page, err := base64.StdEncoding.DecodeString(string(given("page")))
	must(t, err)
	signed := signer.Sign(given("manifest"))
	vector("manifest digest", string(DigestOf(signed.Body)))
	vector("manifest signature", signed.Signature)
	manifest, err := signed.Open(signer.Key())
	must(t, err)
	var rows [][]byte
	must(t, manifest.Result((&MemoryPages{page}).Page).Rows(t.Context(), 0, func(values [][]byte) error {
		rows = append(rows, AppendRow(nil, values))
		return nil
	}))
	vector("rows", "["+string(bytes.Join(rows, []byte(",")))+"]")
	if manifest.Approval != call.ApprovalDigest() {
		t.Error("the manifest does not answer the call")
	}
}
