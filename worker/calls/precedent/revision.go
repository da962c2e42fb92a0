package precedent

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Since compares body with an earlier version of its call, which the ledger has under key.
func Since(ctx context.Context, tx *ledger.Tx, key string, version int, body *messages.Call) (*model.Revision, error) {
	var data []byte
	tx.Queue(`SELECT body FROM call_bodies WHERE call_id = $1 AND version = $2`, key, version).
		QueryRow(func(row pgx.Row) error { return row.Scan(&data) })
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	var earlier messages.Call
	if err := json.Unmarshal(data, &earlier); err != nil {
		return nil, err
	}
	changes := diff.Diff("earlier", []byte(patternListing(&earlier)), "offered", []byte(patternListing(body)))
	return &model.Revision{
		Since: version, Terms: changedTerms(&earlier, body), Diff: strings.TrimPrefix(string(changes), "diff earlier offered\n"),
	}, nil
}

// patternListing leaves out the arguments, which are compared as terms.
func patternListing(body *messages.Call) string {
	if body.Pattern == nil {
		return ""
	}
	return listing(&messages.Call{Pattern: body.Pattern})
}

func changedTerms(before, after *messages.Call) []model.TermChange {
	var terms []model.TermChange
	names := slices.Concat(parameterNames(before), parameterNames(after))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		terms = append(terms, model.TermChange{Term: "parameter " + name, Before: argument(before, name), After: argument(after, name)})
	}
	terms = append(terms,
		model.TermChange{Term: "purpose", Before: before.Purpose, After: after.Purpose},
		model.TermChange{Term: "requester", Before: before.Requester, After: after.Requester},
		model.TermChange{Term: "deadline", Before: deadline(before), After: deadline(after)},
		model.TermChange{Term: "name", Before: before.Name, After: after.Name},
		model.TermChange{Term: "jurisdiction", Before: before.Jurisdiction, After: after.Jurisdiction},
		model.TermChange{Term: "line", Before: before.Line, After: after.Line},
	)
	return slices.DeleteFunc(terms, func(term model.TermChange) bool { return term.Before == term.After })
}

func parameterNames(body *messages.Call) []string {
	names := slices.Collect(maps.Keys(body.Params))
	if body.Pattern != nil {
		names = slices.AppendSeq(names, maps.Keys(body.Pattern.Params))
	}
	return names
}

// argument is the value that the SQL runs with. Empty text is spelled out, so that it differs from no value.
func argument(body *messages.Call, name string) string {
	value, given := body.Params[name]
	if !given {
		if body.Pattern == nil || body.Pattern.Params[name].Default == nil {
			return ""
		}
		value = *body.Pattern.Params[name].Default
	}
	if value == "" {
		return `""`
	}
	return value
}

func deadline(body *messages.Call) string {
	if body.Deadline.IsZero() {
		return ""
	}
	return body.Deadline.UTC().Format(time.DateTime) + " UTC"
}
