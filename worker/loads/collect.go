package loads

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tempfile"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

const (
	// listedRejects bounds those in a run's report. The ledger has them all.
	listedRejects = 10_000
	// rejectCharacters bounds a reject's key and reason.
	rejectCharacters = 500
)

// rejects wait on disk, since the write that knows them may be taken back before they are stored.
type rejects struct {
	tempfile.File
	run    int64
	header []byte
	first  []model.Reject
}

func collectRejects(
	ctx context.Context, run int64, reader *tabular.Reader, values pgvalue.ValueOptions, program *mapping.Program, pending *bulk.Pending,
) (*rejects, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	r := &rejects{File: file, run: run}
	var line bytes.Buffer
	lines, rows := reader.NewRejectsWriter(&line, values), bufio.NewWriterSize(file, 64<<10)
	_ = lines.Close() // It only flushes, and a buffer takes everything.
	r.header = bytes.Clone(line.Bytes())
	var row []byte
	var number int64
	err = pending.Rejects(ctx, func(found bulk.Reject) error {
		number++
		reject := model.Reject{
			Number: number, Line: int64(found.Line), Key: brief(found.Key), Field: brief(found.Field), Reason: brief(found.Reason),
			Status: model.RejectOpen,
		}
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
		row = appendBooked(row, found.Booked)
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

// appendBooked adds a CSV field, which is null for none.
func appendBooked(row []byte, booked []bulk.BookedRow) []byte {
	if len(booked) == 0 {
		return append(row, ',')
	}
	encoded, _ := json.Marshal(booked) // Strings always encode.
	return fmt.Appendf(row, `"%s",`, bytes.ReplaceAll(encoded, []byte(`"`), []byte(`""`)))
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
	_, err := conn.PgConn().CopyFrom(ctx, r,
		`COPY load_rejects (run, number, line, key, field, reason, corrects, booked, record) FROM STDIN (FORMAT csv)`)
	return err
}
