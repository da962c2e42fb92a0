package calls

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
)

const summaryColumns = `call_id, version, run, state, name, requester, jurisdiction, line, deadline, offered_at, changed_at`

func summaryFields(s *client.CallSummary) []any {
	return []any{&s.ID, &s.Version, &s.Run, &s.State, &s.Name, &s.Requester, &s.Jurisdiction, &s.Line, &s.Deadline, &s.OfferedAt, &s.ChangedAt}
}

// change locks the call in tx, lets edit change it, and queues the writes. A
// call that does not exist is given to edit with no versions.
func (s *Service) change(ctx context.Context, tx *ledger.Tx, id string, edit func(*call) error) error {
	c := s.queueLoad(tx, id, " FOR UPDATE")
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	return c.apply(edit)
}

// create is [Service.change] for a call that is taken to be new, and so has
// nothing to read. If it is not new, the transaction fails as [alreadyThere] says.
func (s *Service) create(tx *ledger.Tx, id string, edit func(*call) error) error {
	tx.Queue(`INSERT INTO calls (id) VALUES ($1)`, id)
	return s.newCall(tx, id).apply(edit)
}

func alreadyThere(err error) bool {
	violation, ok := errors.AsType[*pgconn.PgError](err)
	return ok && violation.ConstraintName == "calls_pkey"
}

func (s *Service) newCall(tx *ledger.Tx, id string) *call {
	return &call{service: s, tx: tx, id: id, trail: ledger.Trail{Subject: "call/" + id}}
}

func (c *call) apply(edit func(*call) error) error {
	c.now = time.Now().UTC().Truncate(time.Microsecond)
	if err := edit(c); err != nil {
		return err
	}
	if err := c.settle(); err != nil {
		return err
	}
	c.queueSave()
	return nil
}

// transact is [Service.change] in a transaction of its own.
func (s *Service) transact(ctx context.Context, id string, edit func(*call) error) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error { return s.change(ctx, tx, id, edit) })
}

// inspect gives look the call as of one snapshot, without locking it.
func (s *Service) inspect(ctx context.Context, id string, look func(*call) error) error {
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`)
		c := s.queueLoad(tx, id, "")
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		return look(c)
	})
}

func (s *Service) queueLoad(tx *ledger.Tx, id, lock string) *call {
	c, found := s.newCall(tx, id), false
	tx.Queue(`SELECT events, trail_length, trail_head, liked, consented, on_hold, cancelled_through, closed_through, disposition
		FROM calls WHERE id = $1`+lock, id).Query(func(rows pgx.Rows) error {
		found = rows.Next()
		if !found {
			return nil
		}
		return rows.Scan(&c.events, &c.trail.Length, &c.trail.Head, &c.liked, &c.consented, &c.onHold,
			&c.cancelledThrough, &c.closedThrough, &c.disposition)
	})
	// Versions are ignored if the call's row came too late to be locked.
	tx.Queue(`SELECT `+summaryColumns+`, body_digest, approval_digest, pattern_digest, approved_by, reason, disposition,
			coalesce(vouched_by, ''), trusted IS TRUE
		FROM call_versions LEFT JOIN LATERAL (SELECT approved_by AS vouched_by, trusted FROM approved_patterns WHERE digest = pattern_digest) p ON true
		WHERE call_id = $1 ORDER BY version`, id).Query(func(rows pgx.Rows) error {
		for found && rows.Next() {
			v := &version{stored: true}
			c.versions = append(c.versions, v)
			err := rows.Scan(append(summaryFields(&v.CallSummary),
				&v.bodyDigest, &v.approvalDigest, &v.patternDigest, &v.approvedBy, &v.reason, &v.disposition, &v.vouchedBy, &v.trusted)...)
			if err != nil {
				return err
			}
		}
		return nil
	})
	tx.Queue(`SELECT version, run, state, changed_at, bundle, digest, row_count, flagged, sent_by, at_node,
			records_digest, tables, data_state, checked_at, stale
		FROM call_outcomes WHERE call_id = $1 ORDER BY version, run`, id).Query(func(rows pgx.Rows) error {
		for found && rows.Next() {
			o, number := &outcome{stored: true}, 0
			err := rows.Scan(&number, &o.run, &o.state, &o.changedAt, &o.bundle, &o.digest, &o.rows, &o.flagged, &o.sentBy, &o.atNode,
				&o.recordsDigest, &o.tables, &o.dataState, &o.checkedAt, &o.stale)
			if err != nil {
				return err
			}
			v := c.version(number)
			v.outcomes = append(v.outcomes, o)
		}
		return nil
	})
	return c
}

func (c *call) queueSave() {
	if c.changed {
		c.tx.Queue(`UPDATE calls SET events = $2, trail_length = $3, trail_head = $4, liked = $5, consented = $6, on_hold = $7,
			cancelled_through = $8, closed_through = $9, disposition = $10 WHERE id = $1`,
			c.id, c.events, c.trail.Length, c.trail.Head, c.liked, c.consented, c.onHold, c.cancelledThrough, c.closedThrough, c.disposition)
	}
	for _, v := range c.versions {
		c.queueVersion(v)
		for _, o := range v.outcomes {
			c.queueOutcome(v, o)
		}
	}
}

func (c *call) queueVersion(v *version) {
	changing := []any{c.id, v.Version, v == c.version(0), v.State, v.Run, v.ChangedAt, v.approvedBy, v.reason, v.disposition}
	if !v.stored {
		c.tx.Queue(`INSERT INTO call_bodies (call_id, version, body) VALUES ($1, $2, $3)`, c.id, v.Version, v.body)
		c.tx.Queue(`INSERT INTO call_versions (call_id, version, latest, state, run, changed_at, approved_by, reason, disposition,
				body_digest, approval_digest, pattern_digest, name, requester, jurisdiction, line, deadline, offered_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
			append(changing, v.bodyDigest, v.approvalDigest, v.patternDigest, v.Name, v.Requester, v.Jurisdiction, v.Line, v.Deadline, v.OfferedAt)...)
	} else if v.changed {
		c.tx.Queue(`UPDATE call_versions SET latest = $3, state = $4, run = $5, changed_at = $6, approved_by = $7, reason = $8, disposition = $9
			WHERE call_id = $1 AND version = $2`, changing...)
	}
}

func (c *call) queueOutcome(v *version, o *outcome) {
	changing := []any{c.id, v.Version, o.run, o.state, o.changedAt, (*[16]byte)(o.bundle), o.sentBy, o.atNode,
		append([]string{}, o.tables...), o.dataState, o.checkedAt, o.stale}
	if !o.stored {
		c.tx.Queue(`INSERT INTO call_outcomes (call_id, version, run, state, changed_at, bundle, sent_by, at_node,
				tables, data_state, checked_at, stale, digest, row_count, flagged, manifest, report, records_digest)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
			append(changing, o.digest, o.rows, o.flagged, o.manifest, o.report, o.recordsDigest)...)
	} else if o.changed {
		c.tx.Queue(`UPDATE call_outcomes SET state = $4, changed_at = $5, bundle = $6, sent_by = $7, at_node = $8,
				tables = $9, data_state = $10, checked_at = $11, stale = $12
			WHERE call_id = $1 AND version = $2 AND run = $3`, changing...)
	}
}

// body returns the message of a version that exists. It reads data if that is nil.
func (s *Service) body(ctx context.Context, id string, number int, data []byte) (*messages.Call, error) {
	if data == nil {
		if err := s.ledger.Pool().QueryRow(ctx, `SELECT body FROM call_bodies WHERE call_id = $1 AND version = $2`, id, number).Scan(&data); err != nil {
			return nil, ledger.Outage(err)
		}
	}
	body := new(messages.Call)
	return body, json.Unmarshal(data, body)
}

// loadTrust fills v.trusted for a version that is not yet stored, if policy would ask.
func (c *call) loadTrust(ctx context.Context, v *version) error {
	if !c.service.config.Policy.asksTrust() {
		return nil
	}
	c.tx.Queue(`SELECT EXISTS (SELECT FROM approved_patterns WHERE digest = $1 AND trusted)`, v.patternDigest).
		QueryRow(func(row pgx.Row) error { return row.Scan(&v.trusted) })
	return c.tx.Flush(ctx)
}

// loadRecords fills o.manifest and o.report.
func (c *call) loadRecords(ctx context.Context, v *version, o *outcome) error {
	c.tx.Queue(`SELECT manifest, report FROM call_outcomes WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, o.run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&o.manifest, &o.report) })
	return c.tx.Flush(ctx)
}

// loadManifest fills o.manifest.
func (c *call) loadManifest(ctx context.Context, v *version, o *outcome) error {
	if o.manifest != nil {
		return nil
	}
	c.tx.Queue(`SELECT manifest FROM call_outcomes WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, o.run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&o.manifest) })
	return c.tx.Flush(ctx)
}
