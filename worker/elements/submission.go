package elements

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

const maxReportedRejects = 1000

// submission is a checked sheet on its way to being a segment.
type submission struct {
	model.Collection
	by       string
	template *template
	values   []cell
	account  loads.Account
	versions map[string]int
	// wasFilled means that a rejected cell had something in it.
	wasFilled bool
	// replaces is the segment of the earlier answer, or zero.
	replaces int64
	// digest is the same for two files that give the same answers in the same cells.
	digest string
}

func newSubmission(filled *sheet, file string, by model.Caller) *submission {
	next := &submission{by: by.Name, template: filled.template, versions: map[string]int{}, Collection: model.Collection{
		File: file, Request: filled.request, Recipient: filled.recipient, Period: filled.period, Blank: filled.finish(),
		Rejects: []model.CellReject{},
	}}
	hash := sha256.New()
	fmt.Fprintln(hash, filled.id)
	var line []byte
	for _, c := range filled.cells {
		line = c.appendQuoted(line[:0])
		hash.Write(line)
		if c.problem == "" {
			next.versions[c.element] = c.version
			continue
		}
		reject := model.CellReject{Cell: c.place, Element: c.element, Identifiers: c.key.values(), Reason: c.problem, Value: c.given}
		next.wasFilled = next.wasFilled || c.given != ""
		next.Rejected++
		if next.Rejected <= maxReportedRejects {
			next.Rejects = append(next.Rejects, reject)
		}
		next.account.Rejects = append(next.account.Rejects,
			model.Reject{Line: int64(c.line), Key: reject.Key(), Field: c.place, Reason: c.problem, Value: c.given})
	}
	next.values = slices.DeleteFunc(filled.cells, func(c cell) bool { return c.problem != "" })
	next.Values, next.digest = len(next.values), fmt.Sprintf("%x", hash.Sum(nil))
	next.account.Applied, next.account.Filtered = int64(next.Values), int64(next.Blank)
	return next
}

// appendQuoted adds the cell's line of a digest. Digests are stored, so its form cannot change.
func (c cell) appendQuoted(line []byte) []byte {
	line = strconv.AppendQuote(append(line, '['), c.place)
	for _, text := range [...]string{c.element, string(c.key), c.value, c.problem} {
		line = strconv.AppendQuote(append(line, ' '), text)
	}
	return append(line, "]\n"...)
}

// refuseAsEmpty keeps a template that came back unfilled from wiping out an answer.
func (s *submission) refuseAsEmpty() error {
	lines := []string{"no cell has a good value, so nothing was stored: use force to take it as a nil return"}
	for _, reject := range s.Rejects[:min(len(s.Rejects), MaxProblems)] {
		lines = append(lines, reject.String())
	}
	return model.Invalid("%s", strings.Join(lines, "\n  "))
}

// compare sets the outcome. Unless forced, it refuses to go back to an earlier answer or template, as an old file in a folder would.
func (s *submission) compare(ctx context.Context, conn *pgx.Conn, force bool) error {
	if err := checkStillAsked(ctx, conn, s.Request, s.Recipient); err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, `SELECT s.id, run, state, digest = $3, current, file, collected_at
		FROM element_segments s JOIN element_templates t ON t.id = template
		WHERE (s.request, s.recipient) = ($1, $2) AND (state <> 'replaced' OR digest = $3) ORDER BY s.id DESC`, s.Request, s.Recipient,
		s.digest)
	earlier, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID, Run              int64
		State                model.SegmentState
		Same, CurrentVersion bool
		File                 string
		At                   time.Time
	}])
	s.Outcome = model.AnswerStored
	if err != nil || len(earlier) == 0 {
		return err
	}
	s.replaces, s.account.Supersedes = earlier[0].ID, earlier[0].Run
	switch current := earlier[0]; {
	case current.State == model.SegmentDropped:
		return nil
	case current.Same && current.State == model.SegmentStored:
		s.Outcome = model.AnswerUnchanged
		s.Segment = current.ID
		s.Run = current.Run
		return nil
	case force || current.Same:
	case len(earlier) > 1:
		return model.Conflict("these are the answers of %s, which %s replaced on %s: use force to go back to them",
			earlier[1].File, current.File, current.At.UTC().Format(time.DateOnly))
	case current.CurrentVersion && !s.template.current:
		return model.Conflict("this is an earlier template than %s, which %s has answered: use force to go back to it", current.File,
			s.Recipient)
	}
	s.Outcome = model.AnswerReplaced
	return nil
}

var valueColumns = []string{"segment", "version", "period", "element", "identifiers", "value", "cell"}

func (s *submission) store(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, follow AnswerFunc) error {
	run, err := loads.RecordAccount(ctx, tx, loads.Change{Action: "collect", By: s.by, Source: s.File}, s.account)
	if err != nil {
		return err
	}
	s.Run = run.ID
	tx.Queue(`UPDATE element_segments SET state = 'replaced' WHERE (request, recipient) = ($1, $2) AND state <> 'replaced'`, s.Request,
		s.Recipient)
	tx.Queue(`INSERT INTO element_segments (request, recipient, template, state, file, digest, versions, value_count, blank, rejected,
		collected_by, run)
		VALUES ($1, $2, $3, 'stored', $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id`,
		s.Request, s.Recipient, s.template.id, s.File, s.digest, s.versions, s.Values, s.Blank, s.Rejected, s.by, s.Run,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&s.Segment) })
	tx.Queue(`DELETE FROM element_faulty_answers WHERE (request, recipient) = ($1, $2)`, s.Request, s.Recipient)
	QueuePurge(tx)
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if err := follow(ctx, tx, conn, NewAnswer{Collection: &s.Collection, Replaces: s.replaces, By: s.by}); err != nil {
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
			in.Row(0,
				[][]byte{
					segment, []byte(strconv.Itoa(c.version)), period, []byte(c.element), []byte(c.key), []byte(c.value), []byte(c.place),
				})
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
		return model.Invalid("the database cannot store %d of the values, as when its encoding lacks a character", written.Rejected)
	}
	return written.Keep(ctx)
}
