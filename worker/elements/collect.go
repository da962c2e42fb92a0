package elements

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
)

const (
	maxReportedRejects = 1000
	// maxSheetBytes bounds the text of a sheet's values and keys, which are held in memory.
	maxSheetBytes = 64 << 20
)

// Collect checks a filled template, and makes its good cells the recipient's
// segment. An earlier answer is replaced in the same commit.
func (s *Service) Collect(ctx context.Context, by client.Caller, file client.Upload, options client.CollectOptions) (*client.Collection, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	filled, err := s.readSheet(ctx, file, options)
	if err != nil {
		return nil, refusal(err)
	}
	next := newSubmission(filled, tabular.Visible(file.Name), by)
	if next.Values == 0 && !options.Force {
		return nil, next.refuseAsEmpty()
	}
	return &next.Collection, s.change(ctx, func(tx *ledger.Tx, conn *pgx.Conn) error {
		if err := next.compare(ctx, conn, options.Force); err != nil || next.Outcome == client.AnswerUnchanged {
			return err
		}
		if options.DryRun {
			next.Outcome = client.AnswerChecked
			return nil
		}
		return next.store(ctx, tx, conn)
	})
}

func (s *Service) readSheet(ctx context.Context, from client.Upload, options client.CollectOptions) (*sheet, error) {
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
		return nil, client.Invalid("this template was issued to %s, not to %s", issued.recipient, options.Recipient)
	}
	filled, err := newSheet(issued, reader, file.parsers)
	for err == nil {
		var record *tabular.Record
		if len(first) > 0 {
			record, first = first[0], first[1:]
		} else if record, err = reader.Next(); errors.Is(err, io.EOF) {
			return filled, nil
		} else if err != nil {
			break
		}
		if err = filled.take(record); len(filled.cells) > maxTemplateRows || filled.size > maxSheetBytes {
			err = client.Invalid("%v, and %d MiB of values", errManyRows, maxSheetBytes>>20)
		}
	}
	return nil, err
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
		if read = append(read, record.Clone()); record.Problem == "" && len(record.Fields[column].Text) > 0 {
			return tabular.Visible(string(bytes.TrimSpace(record.Fields[column].Text))), read, nil
		}
	}
	return "", nil, client.Invalid("no row names its template: fill in a file from `datacall templates make`, and keep its template column")
}

// submission is a checked sheet on its way to being a segment.
type submission struct {
	client.Collection
	by       string
	template *template
	values   []cell
	account  loads.Account
	versions map[string]int
	// replaces is the segment of the earlier answer, or zero.
	replaces int64
	// digest is the same for two files that give the same answers in the same cells.
	digest string
}

func newSubmission(filled *sheet, file string, by client.Caller) *submission {
	next := &submission{by: by.Name, template: filled.template, versions: map[string]int{}, Collection: client.Collection{
		File: file, Request: filled.request, Recipient: filled.recipient, Period: filled.period, Blank: filled.finish(), Rejects: []client.CellReject{},
	}}
	hash := sha256.New()
	fmt.Fprintln(hash, filled.id)
	for _, c := range filled.cells {
		fmt.Fprintf(hash, "%q\n", []string{c.place, c.element, string(c.key), c.value, c.problem})
		if c.problem == "" {
			next.versions[c.element] = c.version
			continue
		}
		reject := client.CellReject{Cell: c.place, Element: c.element, Identifiers: c.key.values(), Reason: c.problem}
		if next.Rejected++; next.Rejected <= maxReportedRejects {
			next.Rejects = append(next.Rejects, reject)
		}
		next.account.Rejects = append(next.account.Rejects, client.Reject{Line: int64(c.line), Key: reject.Key(), Field: c.place, Reason: c.problem})
	}
	next.values = slices.DeleteFunc(filled.cells, func(c cell) bool { return c.problem != "" })
	next.Values, next.digest = len(next.values), fmt.Sprintf("%x", hash.Sum(nil))
	next.account.Applied, next.account.Filtered = int64(next.Values), int64(next.Blank)
	return next
}

// refuseAsEmpty keeps a template that came back unfilled from wiping out an answer.
func (s *submission) refuseAsEmpty() error {
	lines := []string{"no cell has a good value, so nothing was stored: use force to take it as a nil return"}
	for _, reject := range s.Rejects[:min(len(s.Rejects), maxProblems)] {
		lines = append(lines, reject.String())
	}
	return client.Invalid("%s", strings.Join(lines, "\n  "))
}

// compare sets the outcome. Unless forced, it refuses to go back to an earlier answer or template, as an old file in a folder would.
func (s *submission) compare(ctx context.Context, conn *pgx.Conn, force bool) error {
	if err := checkStillAsked(ctx, conn, s.Request, s.Recipient); err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, `SELECT s.id, run, state, digest = $3, current, file, collected_at
		FROM element_segments s JOIN element_templates t ON t.id = template
		WHERE (s.request, s.recipient) = ($1, $2) AND (state <> 'replaced' OR digest = $3) ORDER BY s.id DESC`, s.Request, s.Recipient, s.digest)
	earlier, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID, Run              int64
		State                client.SegmentState
		Same, CurrentVersion bool
		File                 string
		At                   time.Time
	}])
	if s.Outcome = client.AnswerStored; err != nil || len(earlier) == 0 {
		return err
	}
	s.replaces, s.account.Supersedes = earlier[0].ID, earlier[0].Run
	switch standing := earlier[0]; {
	case standing.State == client.SegmentDropped:
		return nil
	case standing.Same && standing.State == client.SegmentStored:
		s.Outcome, s.Segment, s.Run = client.AnswerUnchanged, standing.ID, standing.Run
		return nil
	case force || standing.Same:
	case len(earlier) > 1:
		return client.Conflict("these are the answers of %s, which %s replaced on %s: use force to go back to them",
			earlier[1].File, standing.File, standing.At.UTC().Format(time.DateOnly))
	case standing.CurrentVersion && !s.template.current:
		return client.Conflict("this is an earlier template than %s, which %s has answered: use force to go back to it", standing.File, s.Recipient)
	}
	s.Outcome = client.AnswerReplaced
	return nil
}

var valueColumns = []string{"segment", "version", "period", "element", "identifiers", "value", "cell"}

func (s *submission) store(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
	run, err := loads.RecordAccount(ctx, tx, loads.Change{Action: "collect", By: s.by, Source: s.File}, s.account)
	if err != nil {
		return err
	}
	s.Run = run.ID
	tx.Queue(`UPDATE element_segments SET state = 'replaced' WHERE (request, recipient) = ($1, $2) AND state <> 'replaced'`, s.Request, s.Recipient)
	tx.Queue(`INSERT INTO element_segments (request, recipient, template, state, file, digest, versions, value_count, blank, rejected, collected_by, run)
		VALUES ($1, $2, $3, 'stored', $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id`,
		s.Request, s.Recipient, s.template.id, s.File, s.digest, s.versions, s.Values, s.Blank, s.Rejected, s.by, s.Run,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&s.Segment) })
	queueRelease(tx)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if err := s.outdateDeliveries(ctx, tx, conn); err != nil {
		return err
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	return s.writeValues(ctx, conn)
}

func (s *submission) writeValues(ctx context.Context, conn *pgx.Conn) error {
	schemas := hds.Schemas{Base: hds.LedgerSchema, Patterns: hds.LedgerSchema}
	table, err := bulk.Describe(ctx, conn, schemas, "element_values")
	if err != nil {
		return err
	}
	plan := bulk.Plan{Schemas: schemas, Targets: []bulk.Target{{Table: table, Mode: bulk.Insert, Columns: valueColumns}}}
	written, err := bulk.Write(ctx, conn, plan, func(_ context.Context, in *bulk.Input) error {
		segment, period := strconv.AppendInt(nil, s.Segment, 10), []byte(s.Period)
		for _, c := range s.values {
			in.Row(0, [][]byte{segment, []byte(strconv.Itoa(c.version)), period, []byte(c.element), []byte(c.key), []byte(c.value), []byte(c.place)})
			if err := in.Accept(c.line, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer written.Close()
	if written.Rejected > 0 {
		return client.Invalid("the database cannot store %d of the values, as when its encoding lacks a character", written.Rejected)
	}
	return written.Keep(ctx)
}
