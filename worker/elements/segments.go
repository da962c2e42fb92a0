package elements

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// SegmentJSON is a [model.Segment], from element_segments s and element_requests r. It is null where s is.
const SegmentJSON = `CASE WHEN s.id IS NOT NULL THEN json_build_object(
	'id', s.id, 'request', s.request, 'recipient', s.recipient, 'period', r.period, 'template', s.template,
	'state', s.state, 'file', s.file, 'values', s.value_count, 'blank', s.blank, 'rejected', s.rejected, 'run', s.run,
	'collected_by', s.collected_by, 'collected_at', s.collected_at) END`

const selectSegments = `SELECT ` + SegmentJSON + ` FROM element_segments s JOIN element_requests r ON r.name = s.request `

// Segments lists segments.
func (s *Service) Segments(ctx context.Context, by model.Caller, filter model.SegmentFilter) (*model.SegmentList, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	within, err := ParsePeriod(filter.Period)
	if err != nil && filter.Period != "" {
		return nil, model.Invalid("%v", err)
	}
	rows, _ := s.ledger.LongPool().Query(ctx, selectSegments+`
		WHERE ($1 = '' OR r.starts >= $2 AND r.ends <= $3) AND $4 IN ('', s.request)
		AND $5 IN ('', s.recipient) AND ($6 OR s.state <> 'replaced')
		ORDER BY r.starts, r.ends, s.request, s.recipient, s.id`,
		filter.Period, within.Start, within.End, filter.Request, filter.Recipient, filter.Replaced)
	segments, err := pgx.CollectRows(rows, pgx.RowTo[model.Segment])
	return &model.SegmentList{Segments: segments}, err
}

func readSegment(ctx context.Context, db Querier, id int64) (*model.Segment, error) {
	var segment *model.Segment
	err := db.QueryRow(ctx, selectSegments+`WHERE s.id = $1`, id).Scan(&segment)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.NotFound("there is no segment %d", id)
	}
	return segment, err
}

// Drop removes a segment's values for good, with those of the files that it replaced. Delivered tables stay as they are.
func (s *Service) Drop(ctx context.Context, by model.Caller, id int64) (segment *model.Segment, err error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	err = s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		segment, err = readSegment(ctx, conn, id)
		if err != nil {
			return err
		}
		if segment.State == model.SegmentReplaced {
			return model.Conflict("segment %d has been replaced: drop the one that replaced it", id)
		}
		segment.State = model.SegmentDropped
		tx.Queue(`UPDATE element_segments SET state = 'dropped' WHERE id = $1`, id)
		QueuePurge(tx)
		return nil
	})
	return segment, err
}

// QueuePurge deletes the values that nothing needs any more. It keeps those of
// stored segments, and of replaced ones that a delivery still shows.
func QueuePurge(tx *ledger.Tx) {
	tx.Queue(`WITH released AS (
			UPDATE element_segments s SET held = false
			WHERE held AND state <> 'stored' AND (state <> 'replaced'
				OR NOT EXISTS (SELECT FROM element_deliveries WHERE s.id = ANY (segments))
				OR EXISTS (SELECT FROM element_segments WHERE (request, recipient, state) = (s.request, s.recipient, 'dropped')))
			RETURNING id)
		DELETE FROM element_values WHERE segment = ANY (ARRAY(SELECT id FROM released))`)
}

// enforceRetention counts from the end of the period, or from when the segment was collected or restored if that is later.
func (s *Service) enforceRetention(ctx context.Context, job *ledger.Job) error {
	retention := s.config.Options.Retention
	if retention == 0 {
		return nil
	}
	return job.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue(lockWriters)
		conn, err := tx.Conn(ctx)
		if err != nil {
			return err
		}
		dropped, err := conn.Exec(ctx, `UPDATE element_segments s SET state = 'dropped' FROM element_requests r
			WHERE r.name = s.request AND s.state = 'stored' AND greatest(r.ends + 1, s.held_since) <= now() - $1::interval`, retention)
		if count := dropped.RowsAffected(); count > 0 {
			QueuePurge(tx)
			tx.OnCommit(func() { job.Log.Info().Int64("segments", count).Msg("dropped segments past their retention") })
		}
		tx.RepeatJob(time.Now().Add(min(time.Hour, retention/4)))
		return err
	})
}
