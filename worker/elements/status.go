package elements

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/client"
)

// Requests shows who has answered each request, the latest first, or only the one named.
func (s *Service) Requests(ctx context.Context, by client.Caller, name string) (*client.ElementRequestList, error) {
	if err := by.Need(client.Viewer); err != nil {
		return nil, err
	}
	requests, err := s.requests(ctx, name, "")
	if err == nil && name != "" && len(requests) == 0 {
		err = client.NotFound("there is no request %q", name)
	}
	return &client.ElementRequestList{Requests: requests}, err
}

// requests takes an empty name or recipient for all.
func (s *Service) requests(ctx context.Context, name, recipient string) ([]client.ElementRequest, error) {
	rows, _ := s.ledger.LongPool().Query(ctx, `
		SELECT r.name, r.period, coalesce(r.due::text, ''), r.instructions, t.recipient, t.id, t.row_count,
			(SELECT count(*) FROM element_segments WHERE (request, recipient) = (t.request, t.recipient)), `+segmentJSON+`
		FROM element_requests r JOIN element_templates t ON t.request = r.name AND t.current
		LEFT JOIN element_segments s ON (s.request, s.recipient) = (t.request, t.recipient) AND s.state <> 'replaced'
		WHERE $1 IN ('', r.name) AND $2 IN ('', t.recipient)
		ORDER BY r.made_at DESC, r.name, t.recipient`, name, recipient)
	requests := []client.ElementRequest{}
	var request client.ElementRequest
	var asked client.Recipient
	var own string
	today := time.Now().UTC().Format(time.DateOnly)
	_, err := pgx.ForEachRow(rows, []any{
		&request.Name, &request.Period, &request.Due, &own, &asked.Name, &asked.Template, &asked.Rows, &asked.Submissions, &asked.Answer,
	}, func() error {
		if len(requests) == 0 || requests[len(requests)-1].Name != request.Name {
			request.Instructions = instructionsFor(request, own)
			requests = append(requests, request)
		}
		last := &requests[len(requests)-1]
		if asked.State = stateOf(asked.Template, asked.Answer); asked.State == client.Answered || asked.State == client.AnsweredInPart {
			last.Answered++
		}
		asked.Overdue = asked.State != client.Answered && asked.State != client.AnswerDropped && request.Due != "" && request.Due < today
		last.Recipients, asked = append(last.Recipients, asked), client.Recipient{}
		return nil
	})
	return requests, err
}

func stateOf(currentTemplate string, answer *client.Segment) client.AnswerState {
	switch {
	case answer == nil:
		return client.Waiting
	case answer.State == client.SegmentDropped:
		return client.AnswerDropped
	case answer.Template != currentTemplate:
		return client.Outdated
	case answer.Rejected > 0:
		return client.AnsweredInPart
	}
	return client.Answered
}
