// Package precedent compares an offered pattern with the last one of its name that a person approved.
package precedent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Find returns nil if no pattern of that name has been approved.
func Find(ctx context.Context, tx *ledger.Tx, body *messages.Call) (*model.Precedent, error) {
	var found model.Precedent
	var data []byte
	tx.Queue(`SELECT call_id, version, approved_by, approved_at, body FROM approved_patterns JOIN call_bodies USING (call_id, version)
		WHERE name = $1 ORDER BY approved_at DESC LIMIT 1`, body.Pattern.Name).QueryRow(func(row pgx.Row) error {
		err := row.Scan(&found.CallID, &found.Version, &found.ApprovedBy, &found.ApprovedAt, &data)
		if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
	err := tx.Flush(ctx)
	if err != nil || data == nil {
		return nil, err
	}
	var earlier messages.Call
	if err := json.Unmarshal(data, &earlier); err != nil {
		return nil, err
	}
	changes := diff.Diff("approved", []byte(listing(&earlier)), "offered", []byte(listing(body)))
	found.Diff = strings.TrimPrefix(string(changes), "diff approved offered\n")
	return &found, nil
}

// listing writes out all that an approval covers, a line at a time.
func listing(body *messages.Call) string {
	declarations := *body.Pattern
	declarations.Setup = ""
	declarations.Extract = ""
	declarations.Teardown = ""
	declarations.Results = slices.Clone(declarations.Results)
	for i := range declarations.Results {
		declarations.Results[i].Explain = ""
	}
	arguments, _ := json.MarshalIndent(body.Params, "", "  ") // Neither can fail to encode.
	declared, _ := json.MarshalIndent(declarations, "", "  ")
	var text strings.Builder
	fmt.Fprintf(&text, "[arguments]\n%s\n[declarations]\n%s\n", arguments, declared)
	for _, script := range body.Pattern.Scripts() {
		fmt.Fprintf(&text, "[%s]\n%s\n", script.Name, strings.TrimRight(script.SQL, "\n"))
	}
	return text.String()
}
