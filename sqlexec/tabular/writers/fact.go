package writers

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// Fact is something to know about a result, such as the call that it answers.
type Fact struct {
	name string
	text string
	// literal marks text that is a JSON number, boolean or array.
	literal bool
	// isMetadata marks a fact for programs, which only Parquet keeps.
	isMetadata bool
}

// TextFact returns a fact whose value is text.
func TextFact(name, value string) Fact { return Fact{name: name, text: value} }

// NumberFact returns a fact whose value is a whole number.
func NumberFact(name string, value int) Fact {
	return Fact{name: name, text: strconv.Itoa(value), literal: true}
}

// BoolFact returns a fact whose value is true or false.
func BoolFact(name string, value bool) Fact {
	return Fact{name: name, text: strconv.FormatBool(value), literal: true}
}

// ListFact returns a fact whose value is a list of texts.
func ListFact(name string, values []string) Fact {
	encoded, _ := json.Marshal(append([]string{}, values...)) // Strings always encode.
	return Fact{name: name, text: string(encoded), literal: true}
}

func omissionFacts(o messages.Omissions) []Fact {
	return []Fact{
		NumberFact("excluded", o.Excluded),
		NumberFact("suppressed", o.Suppressed),
		NumberFact("rejected", o.Rejected),
	}
}

// coverageFacts are none for a result whose tables have no edits or periods to tell of.
func coverageFacts(c messages.Coverage) []Fact {
	if c.Invalid == 0 && len(c.Periods) == 0 {
		return nil
	}
	periods, _ := json.Marshal(append([]messages.Period{}, c.Periods...)) // Nothing in them can fail to encode.
	return []Fact{NumberFact("invalid", int(c.Invalid)), {name: "periods", text: string(periods), literal: true}}
}

// Covered is the sentences that say how a result's tables stood: their months, and then any doubts.
func Covered(c messages.Coverage) []string {
	var sentences []string
	for _, period := range c.Periods {
		sentences = append(sentences, "Months: "+period.String()+".")
	}
	for _, doubt := range c.Doubts() {
		sentences = append(sentences, "Check this result: "+doubt+".")
	}
	return sentences
}

// Omitted is the sentence that says what a result leaves out, or "" if it is whole.
func Omitted(o messages.Omissions) string {
	if !o.Partial() {
		return ""
	}
	var parts []string
	add := func(count int, noun, fate string) {
		if count != 0 {
			parts = append(parts, badinput.Counted(int64(count), noun)+" "+fate)
		}
	}
	add(o.Excluded, "record", "excluded")
	add(o.Suppressed, "cell", "suppressed")
	add(o.Rejected, "record", "rejected on loading")
	return "This result is partial: " + strings.Join(parts, ", ") + "."
}

// ManifestFacts say whose result this is, and which.
func ManifestFacts(m *messages.Manifest, digest messages.Digest) []Fact {
	return []Fact{
		{name: "manifest", text: string(messages.Encode(new(*m))), isMetadata: true},
		TextFact("id", m.CallID), TextFact("org", m.Org), NumberFact("version", m.Version), NumberFact("run", m.Run),
		TextFact("digest", string(digest)), TextFact("snapshot_at", m.SnapshotAt.Format(time.RFC3339)),
	}
}

// SignatureFacts follow [ManifestFacts]. They give the manifest's bytes as they were signed, so that it can be checked.
func SignatureFacts(signed messages.SignedManifest) []Fact {
	return []Fact{
		{name: "manifest", text: string(signed.Body), isMetadata: true},
		{name: "key", text: signed.Key, isMetadata: true},
		{name: "signature", text: signed.Signature, isMetadata: true},
	}
}
