package elements

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// noteFaulty remembers a file that was refused for its values, so that its recipient is not taken to be silent.
func (s *Service) noteFaulty(ctx context.Context, refused *submission) error {
	answer := model.FaultyAnswer{File: refused.File, Rejected: refused.Rejected, CollectedBy: refused.by, CollectedAt: time.Now()}
	_, err := s.ledger.Pool().Exec(ctx, `INSERT INTO element_faulty_answers VALUES ($1, $2, $3, $4)
		ON CONFLICT (request, recipient) DO UPDATE
		SET answer = $3, rejects = $4`, refused.Request, refused.Recipient, answer, refused.Rejects)
	return err
}

// Answer says what a recipient was asked. A reviewer also gets what was left blank, and the faults of a file that was refused.
func (s *Service) Answer(ctx context.Context, by model.Caller, request string, recipient model.Recipient) (*model.AnswerDetail, error) {
	issued, err := readTemplate(ctx, s.ledger.Pool(), recipient.Template)
	if err != nil {
		return nil, err
	}
	detail := &model.AnswerDetail{Asked: issued.elements}
	if !by.Has(model.Reviewer) {
		return detail, nil
	}
	err = s.ledger.Pool().QueryRow(ctx, `SELECT rejects FROM element_faulty_answers WHERE (request, recipient) = ($1, $2)`,
		request, recipient.Name).Scan(&detail.Faults)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	answer := recipient.Answer
	if answer == nil || answer.Blank == 0 || answer.State != model.SegmentStored || answer.Template != recipient.Template {
		return detail, nil
	}
	detail.Blanks, err = s.blanks(ctx, issued, answer)
	return detail, err
}

// blanks are the issued rows that have neither a value nor a reject.
func (s *Service) blanks(ctx context.Context, issued *template, answer *model.Segment) (blanks []string, err error) {
	rows, _ := s.ledger.LongPool().Query(ctx, `SELECT element || identifiers FROM element_values WHERE segment = $1
		UNION ALL SELECT key FROM load_rejects WHERE run = $2`, answer.ID, answer.Run)
	filled := map[string]bool{}
	var row string
	_, err = pgx.ForEachRow(rows, []any{&row}, func() error {
		filled[row] = true
		return nil
	})
	for _, element := range issued.elements {
		for _, key := range issued.keys[GroupOf(element)] {
			if len(blanks) == maxReportedRejects || filled[element.Name+string(key)] {
				continue
			}
			if name := (model.CellReject{Element: element.Name, Identifiers: key.values()}).Key(); !filled[name] {
				blanks = append(blanks, name)
			}
		}
	}
	return blanks, err
}

// SegmentOfRun returns the answer that a run in the history of loads collected, or nil.
func (s *Service) SegmentOfRun(ctx context.Context, run int64) (segment *model.Segment, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT (`+selectSegments+` WHERE s.run = $1 LIMIT 1)`, run).Scan(&segment)
	return segment, err
}

// Asked returns the elements that a request asks of any of its recipients, by name.
func (s *Service) Asked(ctx context.Context, request string) ([]model.Element, error) {
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT definition FROM element_versions WHERE (name, version) IN (
		SELECT unnest(elements), unnest(versions) FROM element_templates WHERE request = $1 AND current) ORDER BY name`, request)
	return pgx.CollectRows(rows, pgx.RowTo[model.Element])
}
