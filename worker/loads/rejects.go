package loads

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

const (
	// listedRejects bounds those in a run's report. The ledger has them all.
	listedRejects = 10_000
	// rejectCharacters bounds a reject's key and reason.
	rejectCharacters = 500
)

// rejects wait on disk, since the write that knows them may be taken back before they are stored.
type rejects struct {
	bulk.Scratch
	run    int64
	header []byte
	first  []client.Reject
}

func collectRejects(ctx context.Context, run int64, reader *tabular.Reader, values tabular.ValueOptions, program *mapping.Program, written *bulk.Written) (*rejects, error) {
	file, err := bulk.NewScratch()
	if err != nil {
		return nil, err
	}
	r := &rejects{Scratch: file, run: run}
	var line bytes.Buffer
	lines, rows := reader.NewRejectsWriter(&line, values), bufio.NewWriterSize(file, 64<<10)
	_ = lines.Close() // It only flushes, and a buffer takes everything.
	r.header = bytes.Clone(line.Bytes())
	var row []byte
	var number int64
	err = written.Rejects(ctx, func(found bulk.Reject) error {
		number++
		reject := client.Reject{Number: number, Line: int64(found.Line), Key: brief(found.Key), Field: brief(found.Field), Reason: brief(found.Reason), Status: "open"}
		if len(r.first) < listedRejects {
			r.first = append(r.first, reject)
		}
		line.Reset()
		record := program.Recall(found)
		_ = cmp.Or(lines.Write(record, reject.Field, reject.Reason), lines.Close())
		row = fmt.Appendf(row[:0], "%d,%d,%d,", run, number, reject.Line)
		for _, text := range [...]string{reject.Key, reject.Field, reject.Reason, storable(record.Corrects)} {
			row = append(append(append(row, '"'), strings.ReplaceAll(text, `"`, `""`)...), `",`...)
		}
		row = append(hex.AppendEncode(append(row, `\x`...), line.Bytes()), '\n')
		_, err := rows.Write(row)
		return err
	})
	if err = cmp.Or(err, rows.Flush()); err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

func brief(text string) string {
	if len(text) > rejectCharacters {
		text = fmt.Sprintf("%.*s", rejectCharacters, text)
	}
	return storable(text)
}

func (r *rejects) store(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
	tx.Queue(`UPDATE load_runs SET rejects_header = $2 WHERE id = $1`, r.run, r.header)
	if len(r.first) == 0 {
		return nil
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := conn.PgConn().CopyFrom(ctx, r, `COPY load_rejects (run, number, line, key, field, reason, corrects, record) FROM STDIN (FORMAT csv)`)
	return err
}

const isOpen = `settled_by IS NULL AND dismissed_by IS NULL`

// Rejects lists a page of a run's rejects.
func (s *Service) Rejects(ctx context.Context, by client.Caller, run int64, filter client.RejectFilter) (*client.RejectList, error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	if _, err := s.find(ctx, run); err != nil {
		return nil, err
	}
	limit := cmp.Or(filter.Limit, 1000)
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT number, line, key, field, reason,
			CASE WHEN settled_by IS NOT NULL THEN 'corrected' WHEN dismissed_by IS NOT NULL THEN 'dismissed' ELSE 'open' END
		FROM load_rejects WHERE run = $1 AND number > $2 AND (NOT $3 OR `+isOpen+`) ORDER BY number LIMIT $4`, run, filter.After, filter.Open, limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[client.Reject])
	list := &client.RejectList{Rejects: found}
	if len(found) > limit {
		list.Rejects, list.Next = found[:limit], found[limit-1].Number
	}
	return list, err
}

// WriteRejects writes a run's rejects as a file that can be corrected and loaded as it is.
func (s *Service) WriteRejects(ctx context.Context, by client.Caller, run int64, onlyOpen bool, w io.Writer) error {
	if err := by.Need(client.Reviewer); err != nil {
		return err
	}
	if _, err := s.find(ctx, run); err != nil {
		return err
	}
	rows, _ := s.ledger.LongPool().Query(ctx, `SELECT record FROM (
			SELECT 0 AS number, rejects_header AS record FROM load_runs WHERE id = $1
			UNION ALL SELECT number, record FROM load_rejects WHERE run = $1 AND (NOT $2 OR `+isOpen+`)
		) AS lines ORDER BY number`, run, onlyOpen)
	out := bufio.NewWriter(w)
	var line []byte
	_, err := pgx.ForEachRow(rows, []any{&line}, func() error {
		_, err := out.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// Dismiss closes open rejects of a run that will not be corrected. Results no longer count them.
func (s *Service) Dismiss(ctx context.Context, by client.Caller, id int64, dismissal client.Dismissal) (*client.LoadRun, error) {
	if err := by.Need(client.Reviewer); err != nil {
		return nil, err
	}
	run, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		Lock(tx, tablesOf(run)...)
		var dismissed int64
		tx.Queue(`WITH dismissed AS (
				UPDATE load_rejects SET dismissed_by = $2, dismissal = $3
				WHERE run = $1 AND `+isOpen+` AND (coalesce(cardinality($4::bigint[]), 0) = 0 OR line = ANY ($4))
				  AND EXISTS (SELECT FROM load_runs WHERE id = $1 AND state = 'applied') RETURNING 1)
			SELECT count(*) FROM dismissed`, id, by.Name, dismissal.Reason, dismissal.Lines).QueryRow(func(row pgx.Row) error { return row.Scan(&dismissed) })
		recount(tx, []int64{id})
		if err := tx.Flush(ctx); err != nil || dismissed > 0 {
			return err
		}
		return client.Conflict("run %d has no such open rejects", id)
	})
	if err != nil {
		return nil, err
	}
	return s.Show(ctx, by, id)
}

// recount brings the open rejects of runs up to date. Only an applied run has any.
func recount(tx *ledger.Tx, runs []int64) {
	tx.Queue(`UPDATE load_runs SET open_rejects = (SELECT count(*) FROM load_rejects WHERE run = id AND state = 'applied' AND `+isOpen+`)
		WHERE id = ANY ($1)`, runs)
}
