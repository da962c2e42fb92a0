package elements

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tempfile"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxArchiveBytes is refused both ways, so that whatever is archived can be restored.
const maxArchiveBytes = 256 << 20

// SegmentValues writes a segment's values as CSV. The same segment always gives the same bytes.
func (s *Service) SegmentValues(ctx context.Context, by model.Caller, id int64, w io.Writer) error {
	if err := by.Need(model.Admin); err != nil {
		return err
	}
	return s.View(ctx, func(conn *pgx.Conn) error {
		_, err := writeArchive(ctx, conn, id, w)
		return err
	})
}

func writeArchive(ctx context.Context, conn *pgx.Conn, id int64, w io.Writer) (*model.Segment, error) {
	segment, err := readSegment(ctx, conn, id)
	if err != nil {
		return nil, err
	}
	if segment.State != model.SegmentStored {
		return nil, model.Conflict("segment %d is %s", id, segment.State)
	}
	_, err = conn.PgConn().CopyTo(ctx, w, fmt.Sprintf(`COPY (
		SELECT segment, request, recipient, period, element, version, identifiers, value, file, cell, collected_at
		FROM element_values JOIN element_segments ON id = segment WHERE segment = %d ORDER BY element, identifiers
	) TO STDOUT (FORMAT csv, HEADER)`, id))
	return segment, err
}

// Archive removes a segment's values, once the caller has proved that it holds all that [Service.SegmentValues] writes.
func (s *Service) Archive(ctx context.Context, by model.Caller, id int64, proof model.Archived) (segment *model.Segment, err error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	err = s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		archive := newArchiveDigest()
		segment, err = writeArchive(ctx, conn, id, archive)
		if err != nil {
			return err
		}
		if archive.sum() != proof.Digest {
			return model.Conflict("that is not the digest of segment %d's values, so they stay", id)
		}
		segment.State = model.SegmentArchived
		tx.Queue(`UPDATE element_segments SET state = 'archived', archive_digest = $2 WHERE id = $1`, id, proof.Digest)
		QueuePurge(tx)
		return nil
	})
	return segment, err
}

var errLargeArchive = model.Invalid("an archive is at most %d MiB", maxArchiveBytes>>20)

// archiveDigest refuses an archive that is too large.
type archiveDigest struct {
	hash hash.Hash
	size int
}

func newArchiveDigest() *archiveDigest { return &archiveDigest{hash: sha256.New()} }

func (d *archiveDigest) Write(part []byte) (int, error) {
	d.size += len(part)
	if d.size > maxArchiveBytes {
		return 0, errLargeArchive
	}
	return d.hash.Write(part)
}

func (d *archiveDigest) sum() messages.Digest {
	return messages.Digest(hex.EncodeToString(d.hash.Sum(nil)))
}

// Restore puts back the values of an archive, which must be as it was written.
func (s *Service) Restore(ctx context.Context, by model.Caller, from io.Reader) (segment *model.Segment, err error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	archive, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	digest := newArchiveDigest()
	size, err := io.Copy(io.MultiWriter(digest, archive), from)
	if err != nil {
		return nil, err
	}
	err = s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		err := conn.QueryRow(ctx, selectSegments+`WHERE archive_digest = $1`, digest.sum()).Scan(&segment)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return model.Invalid("this is not an archive that was made here, or it has been changed")
		case err != nil || segment.State == model.SegmentStored:
			return err
		case segment.State == model.SegmentReplaced:
			return model.Conflict("%s has answered %s again since this was archived", segment.Recipient, segment.Request)
		}
		segment.State = model.SegmentStored
		return restore(ctx, tx, segment, io.NewSectionReader(archive, 0, size))
	})
	return segment, err
}

func restore(ctx context.Context, tx *ledger.Tx, segment *model.Segment, archive io.Reader) error {
	tx.Queue(`CREATE TEMP TABLE archive (segment bigint, request text, recipient text, period text, element text, version integer,
		identifiers text, value text, file text, cell text, collected_at text) ON COMMIT DROP`)
	conn, err := tx.Conn(ctx)
	if err != nil {
		return err
	}
	if err := checkStillAsked(ctx, conn, segment.Request, segment.Recipient); err != nil {
		return err
	}
	_, err = conn.PgConn().CopyFrom(ctx, archive, `COPY archive FROM STDIN (FORMAT csv, HEADER)`)
	tx.Queue(`INSERT INTO element_values SELECT segment, version, period, element, identifiers, value, cell FROM archive`)
	tx.Queue(`UPDATE element_segments SET state = 'stored', held = true, held_since = now() WHERE id = $1`, segment.ID)
	return err
}

func checkStillAsked(ctx context.Context, db Querier, request, recipient string) error {
	var asked bool
	err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM element_templates WHERE (request, recipient) = ($1, $2) AND current)`, request,
		recipient).Scan(&asked)
	if err == nil && !asked {
		return model.Conflict("%s is no longer among the recipients of %s", recipient, request)
	}
	return err
}
