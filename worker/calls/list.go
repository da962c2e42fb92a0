package calls

import (
	"cmp"
	"context"
	"fmt"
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
	if !utf8.ValidString(filter.Search) || strings.Contains(filter.Search, "\x00") {
		return nil, model.Invalid("search must be text")
	}
	var afterDeadline, afterPosition int64
	if _, err := fmt.Sscanf(cmp.Or(filter.After, "0.0"), "%d.%d", &afterDeadline, &afterPosition); err != nil {
		return nil, model.Invalid("after must be the next of an earlier page")
	}
	limit := cmp.Or(filter.Limit, 50)
	args := pgx.NamedArgs{
		"state": filter.State, "search": filter.Search, "limit": limit + 1,
		"deadline": time.UnixMicro(afterDeadline), "position": afterPosition,
	}

	conditions := []string{"latest"}
	order := "position DESC"
	after := "position < @position"
	if filter.Waiting {
		conditions = []string{isWaiting, isNotAcknowledgedFiling}
		order = deadlineKey + ", position"
		after = "(" + deadlineKey + ", position) > (@deadline, @position)"
	} else if filter.State != "" {
		conditions = nil
	}
	if filter.State != "" {
		conditions = append(conditions, "state = @state")
	}
	if filter.After != "" {
		conditions = append(conditions, after)
	}
	if filter.Search != "" {
		conditions = append(conditions, "strpos(lower(concat_ws(' ', call_id, name, requester, jurisdiction, line)), lower(@search)) > 0")
	}

	columns := strings.Join([]string{summaryColumns, deadlineKey, "position", isStale, isOverdue, isPaused, isShadowed}, ", ")
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT `+columns+` FROM call_versions v
		WHERE `+strings.Join(conditions, " AND ")+` ORDER BY `+order+` LIMIT @limit`, args)
	list := &model.CallList{Calls: []model.CallSummary{}}
	var summary model.CallSummary
	var deadline time.Time
	var position int64
	var cursor string
	var shadowed bool
	fields := append(summaryFields(&summary), &deadline, &position, &summary.Stale, &summary.Overdue, &summary.Paused, &shadowed)
	_, err := pgx.ForEachRow(rows, fields, func() error {
		if len(list.Calls) == limit {
			list.Next = cursor
		} else {
			summary.ID, summary.Filing = nameOf(summary.ID, shadowed), isFiling(summary.ID)
			summary.SignedBy = s.config.Policy.NameOf(summary.SignerKey)
			list.Calls = append(list.Calls, summary)
			cursor = fmt.Sprintf("%d.%d", deadline.UnixMicro(), position)
		}
		return nil
	})
	return list, err
}
