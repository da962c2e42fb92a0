package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Compare is for a pattern that is being checked, before any call carries it.
func (s *Service) Compare(ctx context.Context, proposal model.Proposal) (*model.Comparison, error) {
	comparison := new(model.Comparison)
	return comparison, s.ledger.Transact(ctx, func(tx *ledger.Tx) (err error) {
		comparison.Precedent, err = precedent(ctx, tx, &messages.Call{Pattern: &proposal.Pattern, Params: proposal.Params})
		return err
	})
}

// precedent compares body with the last pattern of its name that a person approved, if any.
func precedent(ctx context.Context, tx *ledger.Tx, body *messages.Call) (*model.Precedent, error) {
	var found model.Precedent
	var data []byte
	tx.Queue(`SELECT call_id, version, approved_by, approved_at, body FROM approved_patterns JOIN call_bodies USING (call_id, version)
		WHERE name = $1 ORDER BY approved_at DESC LIMIT 1`, body.Pattern.Name).QueryRow(func(row pgx.Row) error {
		if err := row.Scan(&found.CallID, &found.Version, &found.ApprovedBy, &found.ApprovedAt, &data); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
	if err := tx.Flush(ctx); err != nil || data == nil {
		return nil, err
	}
	var earlier messages.Call
	if err := json.Unmarshal(data, &earlier); err != nil {
		return nil, err
	}
	found.Diff = udiff.Unified("approved", "offered", listing(&earlier), listing(body))
	return &found, nil
}

// listing writes out all that an approval covers, a line at a time.
func listing(body *messages.Call) string {
	declarations := *body.Pattern
	declarations.Setup = ""
	declarations.Extract = ""
	declarations.Teardown = ""
	arguments, _ := json.MarshalIndent(body.Params, "", "  ") // Neither can fail to encode.
	declared, _ := json.MarshalIndent(declarations, "", "  ")
	var text strings.Builder
	fmt.Fprintf(&text, "[arguments]\n%s\n[declarations]\n%s\n", arguments, declared)
	for _, script := range body.Pattern.Scripts() {
		fmt.Fprintf(&text, "[%s]\n%s\n", script.Name, strings.TrimRight(script.SQL, "\n"))
	}
	return text.String()
}
