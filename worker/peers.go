package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
)

// sharedSettings names the settings that all of a carrier's workers must share. The policy's digest starts as it does in the audit trail.
func (c *Config) sharedSettings(signingKey string) string {
	policy, _ := json.Marshal(c.policy()) // Nothing in it can fail to encode.
	return fmt.Sprintf("policy %.12s, key %.12s", messages.DigestOf(policy), signingKey)
}

// comparePeers warns of running workers that would decide, or sign, otherwise than this one.
func (w *Worker) comparePeers(ctx context.Context) {
	own := w.config.sharedSettings(w.calls.SigningKey())
	peers, _ := w.ledger.PeerSettings(ctx) // Without the database there is nothing to compare.
	others := slices.DeleteFunc(peers, func(settings string) bool { return settings == own })
	if len(others) > 0 {
		w.log.Warn().Str("this", own).Strs("others", others).
			Msg("workers differ in policy or signing key; a gate opens by the policy of whichever gets there")
	}
}
