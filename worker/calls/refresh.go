package calls

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Refresh is the call-out: it asks the node for its roster, and gives what the
// carrier lacks to the same handler as a pushed message.
func (s *Service) Refresh(ctx context.Context, by model.Caller) (*model.Refreshed, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	return s.refresh(ctx, codesOfSignatures)
}

// codesOfSignatures refuse a call that can be taken once it is signed again, or its key is pinned.
var codesOfSignatures = []string{string(messages.CodeUnsigned), string(messages.CodeBadSignature)}

// refresh also fetches again the messages that were refused with one of the codes in retry.
func (s *Service) refresh(ctx context.Context, retry []string) (*model.Refreshed, error) {
	if s.config.Node == nil {
		return nil, model.Conflict("this worker has no nats.url, and so no node to ask")
	}
	var ids []string
	outstanding, lacking := map[string]bool{}, map[string][]messages.RosterItem{}
	for after, more := uint64(0), true; more; {
		roster, err := s.askRoster(ctx, after)
		if err != nil {
			return nil, model.Unavailable("cannot get the node's roster: %v", err)
		}
		items, err := s.lacking(ctx, roster.Items, retry)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			lacking[item.CallID] = append(lacking[item.CallID], item)
			if len(lacking[item.CallID]) == 1 {
				ids = append(ids, item.CallID)
			}
		}
		for _, item := range roster.Items {
			if item.Kind == messages.InboundCall {
				outstanding[item.CallID] = true
			}
		}
		after, more = roster.Next, roster.Next > after && len(ids) < maxFetchedCalls
	}
	found := &model.Refreshed{Outstanding: len(outstanding)}
	for _, id := range ids {
		fetched, err := s.fetch(ctx, lacking[id])
		found.Fetched += fetched
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// These bound one refresh, in calls and in items of each. The next takes up the rest.
const (
	maxFetchedCalls = 100_000
	maxFetchedItems = 100
)

// fetch takes one call's items in order. It reads them all first, so that
// policy does not run a version which a later item cancels or replaces.
func (s *Service) fetch(ctx context.Context, items []messages.RosterItem) (fetched int, err error) {
	var received []*inbound
	overtaken := 0
	for _, item := range items[:min(len(items), maxFetchedItems)] {
		reply, err := s.config.Node.Ask(ctx, messages.AskFetch, messages.Question{Key: item.Key})
		if err != nil {
			return 0, model.Unavailable("cannot fetch call %s from the node: %v", item.CallID, err)
		}
		body := reply.Body
		if messages.DigestOf(body) != item.SHA256 {
			continue // Replaced or removed since the roster was read; the next refresh sees which.
		}
		in := &inbound{subject: s.subjects.In(item.CallID, item.Kind), body: body, signature: messages.CallSignatureIn(reply.Header)}
		var call messages.Call
		var notice messages.Notice
		if messages.Decode(body, &call) == nil && checkArguments(&call) == nil && s.checkSigner(in) == nil {
			overtaken = max(overtaken, call.Version-1)
		} else if messages.Decode(body, &notice) == nil && notice.Kind == messages.NoticeCancel {
			overtaken = max(overtaken, notice.Version)
		}
		received = append(received, in)
	}
	for _, in := range received {
		in.overtaken = overtaken
		if err := s.receive(ctx, in); err != nil {
			return 0, err
		}
	}
	return len(received), nil
}

func (s *Service) askRoster(ctx context.Context, after uint64) (*messages.Answer, error) {
	reply, err := s.config.Node.Ask(ctx, messages.AskRoster, messages.Question{After: after})
	if err != nil {
		return nil, err
	}
	roster := new(messages.Answer)
	if err := messages.Decode(reply.Body, roster); err != nil {
		return nil, err
	}
	if roster.Error != "" {
		return nil, fmt.Errorf("it says %.200q", roster.Error)
	}
	return roster, nil
}

func (s *Service) lacking(ctx context.Context, items []messages.RosterItem, retry []string) ([]messages.RosterItem, error) {
	var digests, subjects []string
	for _, item := range items {
		digests = append(digests, string(item.SHA256))
		subjects = append(subjects, s.subjects.In(item.CallID, item.Kind))
	}
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT place - 1
		FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS item (digest, subject, place)
		WHERE NOT EXISTS (SELECT FROM inbox WHERE (inbox.digest, inbox.subject) = (item.digest, item.subject)
			AND (code = ANY ($3)) IS NOT TRUE)
		ORDER BY place`, digests, subjects, retry)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (messages.RosterItem, error) {
		var place int
		err := row.Scan(&place)
		return items[place], err
	})
}

func (s *Service) refreshOnInterval(ctx context.Context, job *ledger.Job) error {
	interval := s.config.Options.RefreshInterval
	if interval <= 0 {
		return nil
	}
	if _, err := s.refresh(ctx, nil); err != nil && !errors.Is(err, context.Canceled) {
		job.Log.Warn().Err(err).Msg("cannot refresh calls")
	}
	return job.Repeat(ctx, time.Now().Add(interval))
}

// refetch follows a restore: the calls and notices that the ledger lost have left the in stream, and only the roster has them.
func (s *Service) refetch(ctx context.Context, _ *ledger.Job) error {
	_, err := s.refresh(ctx, codesOfSignatures)
	return err
}

// Status answers the node's question with what its events have said. It is nil for
// an unknown call, and fails while the ledger may be behind those events.
func (s *Service) Status(ctx context.Context, id string) (status *messages.Status, err error) {
	if isFiling(id) {
		return nil, nil
	}
	err = s.inspect(ctx, id, func(c *call) error {
		c.tx.RequireCompared()
		if v := c.version(0); v != nil {
			status = &messages.Status{
				Version: v.Version, Run: v.Run, State: v.State, At: v.ChangedAt.UTC(),
				Liked: c.liked, Consented: c.consented, Answered: v.answered(),
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return status, nil
}
