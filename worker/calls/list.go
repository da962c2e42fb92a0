package calls

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// These two repeat the index call_versions_waiting, so that it is used.
const (
	isWaiting   = `state IN ('draft', 'offered', 'held', 'failed', 'received')`
	deadlineKey = `coalesce(deadline, '9999-01-01 00:00+00')`
)

// These say of the version v what [version.summary] does.
const (
	isStale = `state <> 'closed' AND coalesce((SELECT stale <> '' FROM call_outcomes o WHERE (o.call_id, o.version) = (v.call_id, v.version)
		AND o.state IN ('held', 'sent', 'received', 'released') ORDER BY o.run DESC LIMIT 1), false)`
	isPaused      = `EXISTS (SELECT FROM call_outcomes o WHERE (o.call_id, o.version) = (v.call_id, v.version) AND paused)`
	isOverdue     = `coalesce(deadline <= now() AND ` + isOutstanding + `, false)`
	isOutstanding = `state IN ('draft', 'offered', 'approved', 'running', 'held', 'failed')
		AND NOT EXISTS (SELECT FROM call_outcomes o WHERE (o.call_id, o.version) = (v.call_id, v.version) AND sent_by <> '')`
)

// List returns one page of calls. Pages are found by key, so a late one costs no more than the first.
func (s *Service) List(ctx context.Context, filter model.CallFilter) (*model.CallList, error) {
	if filter.State != "" && !slices.Contains(messages.States, filter.State) {
		return nil, model.Invalid("there is no state %q; the states are %v", filter.State, messages.States)
	}
	if text := filter.Search + " " + filter.Jurisdiction; !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, model.Invalid("search must be text, and so must jurisdiction")
	}
	var afterDeadline, afterPosition int64
	if _, err := fmt.Sscanf(cmp.Or(filter.After, "0.0"), "%d.%d", &afterDeadline, &afterPosition); err != nil {
		return nil, model.Invalid("after must be the next of an earlier page")
	}
	limit := cmp.Or(filter.Limit, 50)
	args := pgx.NamedArgs{
		"state": filter.State, "words": wordPatterns(filter.Search), "jurisdiction": strings.TrimSpace(filter.Jurisdiction),
		"limit": limit + 1, "deadline": time.UnixMicro(afterDeadline), "position": afterPosition,
	}
	columns := strings.Join([]string{summaryColumns, deadlineKey, "position", isStale, isOverdue, isPaused, isShadowed, sentRun}, ", ")
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT `+columns+` FROM `+pageOf(filter), args)
	list := &model.CallList{Calls: []model.CallSummary{}}
	var summary model.CallSummary
	var deadline time.Time
	var position int64
	var cursor string
	var shadowed bool
	fields := append(summaryFields(&summary), &deadline, &position, &summary.Stale, &summary.Overdue, &summary.Paused, &shadowed)
	fields = append(fields, &summary.Sent)
	_, err := pgx.ForEachRow(rows, fields, func() error {
		if len(list.Calls) == limit {
			list.Next = cursor
		} else {
			summary.ID, summary.Filing = nameOf(summary.ID, shadowed), isFiling(summary.ID)
			summary.SignedBy = s.config.Policy.NameOf(summary.SignerKey)
			list.Calls = append(list.Calls, summary)
			summary.Sent = nil // So that the next row is not decoded into this one's.
			cursor = fmt.Sprintf("%d.%d", deadline.UnixMicro(), position)
		}
		return nil
	})
	return list, err
}

// pageOf is the end of a query for the versions v that a filter selects.
func pageOf(filter model.CallFilter) string {
	conditions := []string{"true"}
	order := "position DESC"
	after := "position < @position"
	if filter.Waiting {
		order = deadlineKey + ", position"
		after = "(" + deadlineKey + ", position) > (@deadline, @position)"
	}
	if filter.After != "" {
		conditions = append(conditions, after)
	}
	if filter.Jurisdiction != "" {
		conditions = append(conditions, "lower(jurisdiction) = lower(@jurisdiction)")
	}
	if filter.Search != "" {
		conditions = append(conditions, "concat_ws(' ', call_id, name, requester, jurisdiction, line) ~* ALL (@words)")
	}
	end := " ORDER BY " + order + " LIMIT @limit"
	versions := func(own ...string) string {
		return "call_versions v WHERE " + strings.Join(append(own, conditions...), " AND ") + end
	}
	switch {
	case !filter.Waiting && filter.State == "":
		return versions("latest")
	case !filter.Waiting:
		return versions("state = @state")
	}
	// Each part has an index of its own.
	current := versions(isWaiting, isNotAcknowledgedFiling, "@state IN ('', state)")
	earlier := versions(earlierRunIsWaiting, "@state IN ('', 'received')")
	return "((SELECT * FROM " + current + ") UNION (SELECT * FROM " + earlier + ")) v" + end
}

// wordPatterns match where each word of a search starts a word. A short one, such as a state's code, must be all of it.
func wordPatterns(search string) []string {
	const longestCode = 2
	patterns := []string{}
	for word := range strings.FieldsSeq(search) {
		pattern := `(?:^|[^[:alnum:]])` + regexp.QuoteMeta(word)
		if utf8.RuneCountInString(word) <= longestCode {
			pattern += `(?:$|[^[:alnum:]])`
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

const (
	// earlierRunIsWaiting finds a result at the node that has yet to be released or withheld, though a later run has been made.
	earlierRunIsWaiting = `state NOT IN ('received', 'closed') AND NOT ` + isOfFiling + `
		AND (call_id, version) IN (SELECT call_id, version FROM call_outcomes o WHERE o.state = 'received')`
	// sentRun says of the version v what [version.sentRun] does.
	sentRun = `(SELECT json_build_object('run', o.run, 'state', o.state) FROM call_outcomes o
		WHERE (o.call_id, o.version) = (v.call_id, v.version) AND sent_by <> '' ORDER BY o.run DESC LIMIT 1)`
)

func (v *version) sentRun() *model.SentRun {
	for _, o := range slices.Backward(v.outcomes) {
		if o.sentBy != "" {
			return &model.SentRun{Run: o.run, State: o.state}
		}
	}
	return nil
}
