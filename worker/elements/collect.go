package elements

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxSheetBytes bounds the text of a sheet's values and keys, which are held in memory.
const maxSheetBytes = 64 << 20

// NewAnswer is an answer that is being stored.
type NewAnswer struct {
	*model.Collection
	// Replaces is the segment of the recipient's earlier answer, or zero.
	Replaces int64
	By       string
}

// AnswerFunc is called in the transaction that stores an answer.
type AnswerFunc func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, answer NewAnswer) error

// OnAnswer sets the function that follows each answer. Call it before the first one.
func (s *Service) OnAnswer(follow AnswerFunc) { s.onAnswer = follow }

// Collect checks a filled template, and makes its good cells the recipient's
// segment. An earlier answer is replaced in the same commit.
func (s *Service) Collect(
	ctx context.Context, by model.Caller, file model.Upload, options model.CollectOptions,
) (*model.Collection, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	filled, err := s.readSheet(ctx, file, options)
	if err != nil {
		return nil, Refusal(err)
	}
	next := newSubmission(filled, writers.Visible(file.Name), by)
	if next.Values == 0 && !options.Force {
		if next.wasFilled && !options.DryRun {
			err = s.noteFaulty(ctx, next)
		}
		return nil, cmp.Or(err, next.refuseAsEmpty())
	}
	return &next.Collection, s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		if err := next.compare(ctx, conn, options.Force); err != nil || next.Outcome == model.AnswerUnchanged {
			return err
		}
		if options.DryRun {
			next.Outcome = model.AnswerChecked
			return nil
		}
		return next.store(ctx, tx, conn, s.onAnswer)
	})
}

func (s *Service) readSheet(ctx context.Context, from model.Upload, options model.CollectOptions) (*sheet, error) {
	file, err := newUpload(from, options.Read)
	if err != nil {
		return nil, err
	}
	reader, err := file.open(templateColumns)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	id, first, err := findTemplate(reader)
	if err != nil {
		return nil, err
	}
	issued, err := readTemplate(ctx, s.ledger.LongPool(), id)
	if err != nil {
		return nil, err
	}
	if options.Recipient != "" && options.Recipient != issued.recipient {
		return nil, model.Invalid("this template was issued to %s, not to %s", issued.recipient, options.Recipient)
	}
	filled, err := newSheet(issued, reader, file.parsers)
	if err != nil {
		return nil, err
	}
	return filled, filled.takeAll(first)
}

// takeAll checks the rows that have been read already, and then the rest of the file.
func (s *sheet) takeAll(first []*tabular.Record) error {
	for _, record := range first {
		if err := s.takeWithinLimits(record); err != nil {
			return err
		}
	}
	for {
		record, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := s.takeWithinLimits(record); err != nil {
			return err
		}
	}
}

func (s *sheet) takeWithinLimits(record *tabular.Record) error {
	err := s.take(record)
	if len(s.cells) > maxTemplateRows || s.size > maxSheetBytes {
		return model.Invalid("%v, and %d MiB of values", errManyRows, maxSheetBytes>>20)
	}
	return err
}

// findTemplate reads up to the first row that names its template, which one that was added by hand may not.
func findTemplate(reader *tabular.Reader) (id string, read []*tabular.Record, err error) {
	const searchedRows = 100
	for column := reader.Index("template"); column >= 0 && len(read) < searchedRows; {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", nil, err
		}
		read = append(read, record.Clone())
		if record.Problem == "" && len(record.Fields[column].Text) > 0 {
			return writers.Visible(string(bytes.TrimSpace(record.Fields[column].Text))), read, nil
		}
	}
	return "", nil, model.Invalid("no row names its template: fill in a file from `datacall templates make`, and keep its template column")
}
