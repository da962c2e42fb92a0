// Package kept stores a filing's files in the ledger. A file is a draft until [Keep]
// is called for it. From then on its digest finds it, and nothing deletes it.
package kept

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const partBytes = 1 << 20

// File is a file with the bundle that has its bytes.
type File struct {
	model.KeptFile
	Bundle ledger.Bundle `json:"bundle"`
}

// Describe is what [Add] would store.
func Describe(role model.FileRole, file model.Attachment) model.KeptFile {
	return model.KeptFile{Role: role, Name: file.Name, Bytes: int64(len(file.Data)), SHA256: messages.DigestOf(file.Data)}
}

// Draft stores what write gives. The caller keeps it, or deletes its bundle.
func Draft(ctx context.Context, tx *ledger.Tx, role model.FileRole, name string, write func(io.Writer) error) (File, error) {
	parts := &partWriter{ctx: ctx, tx: tx, bundle: ledger.NewBundle()}
	buffer, sum := bufio.NewWriterSize(parts, partBytes), sha256.New()
	if err := write(io.MultiWriter(buffer, sum)); err != nil {
		return File{}, err
	}
	if err := buffer.Flush(); err != nil {
		return File{}, err
	}
	digest := messages.Digest(hex.EncodeToString(sum.Sum(nil)))
	return File{model.KeptFile{Role: role, Name: name, Bytes: parts.bytes, SHA256: digest}, parts.bundle}, nil
}

type partWriter struct {
	ctx    context.Context
	tx     *ledger.Tx
	bundle ledger.Bundle
	parts  int
	bytes  int64
}

func (w *partWriter) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, partBytes) {
		w.parts++
		w.tx.PutPart(w.bundle, w.parts, part)
		if err := w.tx.Flush(w.ctx); err != nil {
			return 0, ledger.Outage(err)
		}
	}
	w.bytes += int64(len(data))
	return len(data), nil
}

// Keep makes a draft permanent. The same bytes are stored only once.
func Keep(ctx context.Context, tx *ledger.Tx, draft File) error {
	var isNew bool
	tx.Queue(`INSERT INTO filing_files VALUES ($1, $2) ON CONFLICT DO NOTHING`, draft.SHA256, [16]byte(draft.Bundle)).
		Exec(func(tag pgconn.CommandTag) error {
			isNew = tag.RowsAffected() > 0
			return nil
		})
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	if !isNew {
		tx.DeleteBundle(draft.Bundle)
	}
	return nil
}

// Add stores bytes for good.
func Add(ctx context.Context, tx *ledger.Tx, data []byte) error {
	draft, err := Draft(ctx, tx, "", "", func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	return Keep(ctx, tx, draft)
}

// Copy writes a file that was kept to w. See [File.Copy].
func Copy(ctx context.Context, l *ledger.Ledger, described model.KeptFile, w io.Writer) error {
	var bundle [16]byte
	if err := l.Pool().QueryRow(ctx, `SELECT bundle FROM filing_files WHERE digest = $1`, described.SHA256).Scan(&bundle); err != nil {
		return fmt.Errorf("find the file %s: %w", described.SHA256, err)
	}
	return File{described, bundle}.Copy(ctx, l, w)
}

// Read returns the bytes of a file that was kept.
func Read(ctx context.Context, l *ledger.Ledger, described model.KeptFile) ([]byte, error) {
	var data bytes.Buffer
	err := Copy(ctx, l, described, &data)
	return data.Bytes(), err
}

// Copy writes the file to w. If its bytes have changed, it fails before the last of them.
func (f File) Copy(ctx context.Context, l *ledger.Ledger, w io.Writer) error {
	sum := sha256.New()
	for number, left := 1, f.Bytes; left > 0; number++ {
		part, err := l.Part(ctx, f.Bundle, number)
		if err != nil {
			return fmt.Errorf("part %d of the file %s: %w", number, f.SHA256, err)
		}
		sum.Write(part)
		left -= int64(len(part))
		if left <= 0 && hex.EncodeToString(sum.Sum(nil)) != string(f.SHA256) {
			return model.Conflict("the ledger's copy of %s has been changed: its SHA-256 is no longer %s", f.Name, f.SHA256)
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
