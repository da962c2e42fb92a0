package calls

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const summaryColumns = `call_id, version, run, state, name, requester, jurisdiction, line, deadline, offered_at, changed_at, signer_key`

func summaryFields(s *model.CallSummary) []any {
	return []any{
		&s.ID, &s.Version, &s.Run, &s.State, &s.Name, &s.Requester, &s.Jurisdiction, &s.Line, &s.Deadline, &s.OfferedAt, &s.ChangedAt,
		&s.SignerKey,
	}
}

// change locks the call in tx, lets edit change it, and queues the writes. A call that does not
// exist is given to edit with no versions. It fails with [ledger.ErrUncompared] after a restore.
func (s *Service) change(ctx context.Context, tx *ledger.Tx, id string, edit func(*call) error) error {
	// The stream knows nothing of a filing.
	if !isFiling(id) {
		tx.RequireCompared()
	}
	return s.changeUncompared(ctx, tx, id, edit)
}

// changeUncompared is for the comparison itself.
func (s *Service) changeUncompared(ctx context.Context, tx *ledger.Tx, id string, edit func(*call) error) error {
	c := s.queueLoad(tx, id, " FOR UPDATE")
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	return c.apply(edit)
}

// create is [Service.change] for a call that is taken to be new, and so has
// nothing to read. If it is not new, or a filing has its id, the transaction fails as [alreadyThere] says.
func (s *Service) create(tx *ledger.Tx, id string, edit func(*call) error) error {
	tx.RequireCompared()
	tx.Queue(`INSERT INTO calls (id) SELECT $1::text UNION ALL SELECT id FROM calls WHERE id = $2`, id, filingPrefix+id)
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
	if err := c.closeAndDispose(); err != nil {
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
	c := s.newCall(tx, id)
	tx.Queue(`SELECT events, trail_length, trail_head, liked, consented, on_hold, cancelled_through, closed_through, disposition,
			in_doubt, runs_used, EXISTS (SELECT FROM call_recoveries WHERE policy_paused), EXISTS (SELECT FROM calls WHERE id = $2)
		FROM calls WHERE id = $1`+lock, id, filingPrefix+id).Query(c.scanCall)
	tx.Queue(`SELECT `+summaryColumns+`, body_digest, approval_digest, pattern_digest, approved_by, reason, disposition,
			allowed, coalesce(vouched_by, '')
		FROM call_versions
		LEFT JOIN LATERAL (SELECT approved_by AS vouched_by FROM approved_patterns WHERE digest = $2 || pattern_digest) p ON true
		WHERE call_id = $1 ORDER BY version`, id, c.trustPrefix()).Query(c.scanVersions)
	tx.Queue(`SELECT version, run, state, changed_at, bundle, digest, row_count, flagged, sent_by, at_node, paused,
			records_digest, tables, data_state, checked_at, stale
		FROM call_outcomes WHERE call_id = $1 ORDER BY version, run`, id).Query(c.scanOutcomes)
	return c
}

func (c *call) scanCall(rows pgx.Rows) error {
	c.found = rows.Next()
	if !c.found {
		return nil
	}
	return rows.Scan(&c.events, &c.trail.Length, &c.trail.Head, &c.liked, &c.consented, &c.onHold,
		&c.cancelledThrough, &c.closedThrough, &c.disposition, &c.inDoubt, &c.runsUsed, &c.policyPaused, &c.shadowed)
}

// scanVersions ignores those of a call whose row came too late to be locked.
func (c *call) scanVersions(rows pgx.Rows) error {
	for c.found && rows.Next() {
		v := &version{stored: true}
		fields := append(summaryFields(&v.CallSummary),
			&v.bodyDigest, &v.approvalDigest, &v.patternDigest, &v.approvedBy, &v.reason, &v.disposition, &v.allowed, &v.vouchedBy)
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		v.ID, v.Filing = c.name(), c.isFiling()
		v.SignedBy = c.service.config.Policy.NameOf(v.SignerKey)
		c.versions = append(c.versions, v)
	}
	return nil
}

func (c *call) scanOutcomes(rows pgx.Rows) error {
	for c.found && rows.Next() {
		var number int
		o := &outcome{stored: true}
		err := rows.Scan(&number, &o.run, &o.state, &o.changedAt, &o.bundle, &o.digest, &o.rows, &o.flagged, &o.sentBy, &o.atNode,
			&o.paused, &o.recordsDigest, &o.tables, &o.dataState, &o.checkedAt, &o.stale)
		if err != nil {
			return err
		}
		v := c.version(number)
		v.outcomes = append(v.outcomes, o)
	}
	return nil
}

// queueSave writes what has changed since it was last called.
func (c *call) queueSave() {
	if c.changed {
		c.tx.Queue(`UPDATE calls SET events = $2, trail_length = $3, trail_head = $4, liked = $5, consented = $6, on_hold = $7,
			cancelled_through = $8, closed_through = $9, disposition = $10, in_doubt = $11, runs_used = $12 WHERE id = $1`,
			c.id, c.events, c.trail.Length, c.trail.Head, c.liked, c.consented, c.onHold,
			c.cancelledThrough, c.closedThrough, c.disposition, c.inDoubt, c.runsUsed)
		c.changed = false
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
	changing = append(changing, append([]string{}, v.allowed...), v.SignerKey)
	fixed := []any{v.bodyDigest, v.approvalDigest, v.patternDigest, v.Name, v.Requester, v.Jurisdiction, v.Line, v.Deadline, v.OfferedAt}
	if !v.stored {
		c.tx.Queue(`INSERT INTO call_bodies (call_id, version, body) VALUES ($1, $2, $3)`, c.id, v.Version, v.body)
		c.tx.Queue(`INSERT INTO call_versions (call_id, version, latest, state, run, changed_at, approved_by, reason, disposition,
			allowed, signer_key, body_digest, approval_digest, pattern_digest, name, requester, jurisdiction, line, deadline, offered_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
			$19, $20)`, append(changing, fixed...)...)
	} else if v.changed {
		c.tx.Queue(`UPDATE call_versions
			SET latest = $3, state = $4, run = $5, changed_at = $6, approved_by = $7, reason = $8, disposition = $9, allowed = $10,
				signer_key = $11
			WHERE call_id = $1 AND version = $2`, changing...)
	}
	v.stored, v.changed = true, false
}

func (c *call) queueOutcome(v *version, o *outcome) {
	changing := []any{
		c.id, v.Version, o.run, o.state, o.changedAt, (*[16]byte)(o.bundle), o.sentBy, o.atNode, o.paused,
		append([]string{}, o.tables...), o.dataState, o.checkedAt, o.stale,
	}
	fixed := []any{o.digest, o.rows, o.flagged, o.manifest, o.report, o.recordsDigest}
	if !o.stored {
		c.tx.Queue(`INSERT INTO call_outcomes (call_id, version, run, state, changed_at, bundle, sent_by, at_node, paused,
				tables, data_state, checked_at, stale, digest, row_count, flagged, manifest, report, records_digest)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)`, append(changing, fixed...)...)
	} else if o.changed {
		c.tx.Queue(`UPDATE call_outcomes SET state = $4, changed_at = $5, bundle = $6, sent_by = $7, at_node = $8, paused = $9,
				tables = $10, data_state = $11, checked_at = $12, stale = $13
			WHERE call_id = $1 AND version = $2 AND run = $3`, changing...)
	}
	o.stored, o.changed = true, false
}

// deleteVersionRows has the version written anew, with the columns that otherwise never change.
func (c *call) deleteVersionRows(v *version) {
	c.tx.Queue(`DELETE FROM call_bodies WHERE call_id = $1 AND version = $2`, c.id, v.Version)
	c.tx.Queue(`DELETE FROM call_versions WHERE call_id = $1 AND version = $2`, c.id, v.Version)
	v.stored = false
}

// dropOutcome removes an outcome that belongs to no run which the node knows of.
func (c *call) dropOutcome(v *version, o *outcome) {
	c.tx.Queue(`DELETE FROM call_outcomes WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, o.run)
	if o.bundle != nil {
		c.tx.DeleteBundle(*o.bundle)
	}
	v.outcomes = slices.DeleteFunc(v.outcomes, func(other *outcome) bool { return other == o })
}

// body returns the message of a version that exists. It reads data if that is nil.
func (s *Service) body(ctx context.Context, id string, number int, data []byte) (*messages.Call, error) {
	if data == nil {
		err := s.ledger.Pool().QueryRow(ctx, `SELECT body FROM call_bodies WHERE call_id = $1 AND version = $2`, id, number).Scan(&data)
		if err != nil {
			return nil, ledger.Outage(err)
		}
	}
	body := new(messages.Call)
	return body, json.Unmarshal(data, body)
}

// loadEvents returns the call's events from its trail, in order. Where a number was used again after a void event, the later use counts.
func (c *call) loadEvents(ctx context.Context) ([]messages.SignedEvent, error) {
	var entries []ledger.Entry
	c.tx.Entries(c.trail, &entries)
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	bySeq := map[int]messages.SignedEvent{}
	for _, entry := range entries {
		detail := model.AuditEntry{Detail: []byte(entry.Detail)}.Details()
		if detail.Event != nil && detail.Event.Seq <= c.events {
			bySeq[detail.Event.Seq] = messages.SignedEvent{Event: *detail.Event, Approval: detail.Approval, Pattern: detail.Pattern}
		}
	}
	return slices.SortedFunc(maps.Values(bySeq), func(a, b messages.SignedEvent) int { return a.Seq - b.Seq }), nil
}

// loadRecords fills o.manifest and o.report.
func (c *call) loadRecords(ctx context.Context, v *version, o *outcome) error {
	if !o.stored {
		return nil // It was made in this change, and has them.
	}
	c.tx.Queue(`SELECT manifest, report FROM call_outcomes WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, o.run).
		QueryRow(func(row pgx.Row) error { return row.Scan(&o.manifest, &o.report) })
	return c.tx.Flush(ctx)
}

func (c *call) loadReport(ctx context.Context, v *version, o *outcome) (*model.RunReport, error) {
	if err := c.loadRecords(ctx, v, o); err != nil {
		return nil, err
	}
	report := new(model.RunReport)
	return report, json.Unmarshal(o.report, report)
}

// saveReport replaces that of a stored outcome.
func (c *call) saveReport(v *version, o *outcome, report *model.RunReport) (err error) {
	o.report, err = json.Marshal(report)
	c.tx.Queue(`UPDATE call_outcomes SET (report, flagged) = ($4, $5) WHERE (call_id, version, run) = ($1, $2, $3)`,
		c.id, v.Version, o.run, o.report, o.flagged)
	return err
}
