package tabular

import (
	"time"

	"github.com/datacall/datacall/messages"
)

// ManifestFacts say whose result this is, and which.
func ManifestFacts(m *messages.Manifest, digest messages.Digest) []Fact {
	return []Fact{
		TextFact("id", m.CallID), TextFact("org", m.Org), NumberFact("version", m.Version), NumberFact("run", m.Run),
		TextFact("digest", string(digest)), TextFact("snapshot_at", m.SnapshotAt.Format(time.RFC3339)),
	}
}
