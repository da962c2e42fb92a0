package elements

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// Requests shows who has answered each request, the latest first, or only the one named.
func (s *Service) Requests(ctx context.Context, by model.Caller, name string) (*model.ElementRequestList, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	requests, err := s.requests(ctx, name, "")
	if err == nil && name != "" && len(requests) == 0 {
		err = model.NotFound("there is no request %q", name)
	}
	return &model.ElementRequestList{Requests: requests}, err
}

// requests takes an empty name or recipient for all.
func (s *Service) requests(ctx context.Context, name, recipient string) ([]model.ElementRequest, error) {
	rows, _ := s.ledger.LongPool().Query(ctx, `
		SELECT r.name, r.period, coalesce(r.due::text, ''), r.instructions, t.recipient, t.id, t.row_count,
			(SELECT count(*) FROM element_segments WHERE (request, recipient) = (t.request, t.recipient)), `+SegmentJSON+`,
			(SELECT answer FROM element_faulty_answers WHERE (request, recipient) = (t.request, t.recipient))
		FROM element_requests r JOIN element_templates t ON t.request = r.name AND t.current
		LEFT JOIN element_segments s ON (s.request, s.recipient) = (t.request, t.recipient) AND s.state <> 'replaced'
		WHERE $1 IN ('', r.name) AND $2 IN ('', t.recipient)
		ORDER BY r.made_at DESC, r.name, t.recipient`, name, recipient)
	requests := []model.ElementRequest{}
	var request model.ElementRequest
	var asked model.Recipient
	var own string
	today := time.Now().UTC().Format(time.DateOnly)
	_, err := pgx.ForEachRow(rows, []any{
		&request.Name, &request.Period, &request.Due, &own, &asked.Name, &asked.Template, &asked.Rows, &asked.Submissions, &asked.Answer,
		&asked.Faulty,
	}, func() error {
		if len(requests) == 0 || requests[len(requests)-1].Name != request.Name {
			request.Instructions = instructionsFor(request, own)
			requests = append(requests, request)
		}
		last := &requests[len(requests)-1]
		asked.State = StateOf(asked.Template, asked.Answer)
		if asked.State == model.Waiting && asked.Faulty != nil {
			asked.State = model.Faulty
		}
		if asked.State == model.AnsweredInPart {
			last.InPart++
		}
		if asked.State == model.Answered || asked.State == model.AnsweredInPart {
			last.Answered++
		}
		asked.Overdue = asked.State != model.Answered && asked.State != model.AnswerDropped && request.Due != "" && request.Due < today
		last.Recipients, asked = append(last.Recipients, asked), model.Recipient{}
		return nil
	})
	return requests, err
}

// StateOf says how a recipient stands, given its answer, which may be nil.
func StateOf(currentTemplate string, answer *model.Segment) model.AnswerState {
	switch {
	case answer == nil:
		return model.Waiting
	case answer.State == model.SegmentDropped:
		return model.AnswerDropped
	case answer.Template != currentTemplate:
		return model.Outdated
	case answer.Rejected > 0:
		return model.AnsweredInPart
	}
	return model.Answered
}
