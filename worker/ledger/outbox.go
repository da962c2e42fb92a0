package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/textproto"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"
)

// Message is something to publish once its transaction has committed.
type Message struct {
	// Lane orders messages, provided that the transactions which add to it take
	// turns. A part, or a message after one on its subject, is sent without
	// waiting, so it can be stored before an earlier one that the broker refused.
	Lane    string
	Subject string
	Header  textproto.MIMEHeader
	Body    []byte
	// Again marks what the stream may have already, and must not hold twice. Such
	// a part is skipped if it is there. Any other message replaces those on its subject.
	Again bool

	purge bool
	// bundle is set for a part, whose body stays where it is.
	bundle *[16]byte
	part   int
}

// Publish adds a message to the outbox.
func (tx *Tx) Publish(message Message) { tx.outgoing = append(tx.outgoing, message) }

// PublishParts adds a message for a bundle's parts 1 to count, on subjectPrefix plus the number.
func (tx *Tx) PublishParts(lane, subjectPrefix string, bundle Bundle, count int) {
	tx.publishParts(Message{Lane: lane, Subject: subjectPrefix}, bundle, count)
}

// PublishMissingParts is [Tx.PublishParts] for those that the stream turns out to lack.
func (tx *Tx) PublishMissingParts(lane, subjectPrefix string, bundle Bundle, count int) {
	tx.publishParts(Message{Lane: lane, Subject: subjectPrefix, Again: true}, bundle, count)
}

func (tx *Tx) publishParts(model Message, bundle Bundle, count int) {
	for part := 1; part <= count; part++ {
		message := model
		message.Subject += strconv.Itoa(part)
		message.bundle, message.part = (*[16]byte)(&bundle), part
		tx.Publish(message)
	}
}

// Unpublish drops the lane's unpublished messages under subjectPrefix. Purges stay.
func (tx *Tx) Unpublish(lane, subjectPrefix string) {
	tx.queueOutgoing()
	tx.Queue(`DELETE FROM outbox WHERE lane = $1 AND starts_with(subject, $2) AND NOT purge`, lane, subjectPrefix)
}

// Recall drops the lane's unpublished messages under subjectPrefix, and has the
// published ones purged from the broker. Nothing may be published there afterwards.
func (tx *Tx) Recall(lane, subjectPrefix string) {
	tx.Unpublish(lane, subjectPrefix)
	tx.Publish(Message{Lane: lane, Subject: subjectPrefix, purge: true})
}

// ClearLane drops the lane's unpublished messages. Purges stay.
func (tx *Tx) ClearLane(lane string) { tx.Unpublish(lane, "") }

// AwaitPublished reports whether the broker has all of the lane's messages, within limit.
func (l *Ledger) AwaitPublished(ctx context.Context, lane string, limit time.Duration) bool {
	err := backoff.Retry(func() error {
		var id int64
		err := l.short.QueryRow(ctx, `SELECT id FROM outbox WHERE lane = $1 LIMIT 1`, lane).Scan(&id)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return cmp.Or(err, errors.New("a message is waiting"))
	}, quickPolls(ctx, limit))
	return err == nil
}

// queueOutgoing writes the messages so far with one statement.
func (tx *Tx) queueOutgoing() {
	if len(tx.outgoing) == 0 {
		return
	}
	var lanes, subjects []string
	var headers, bodies [][]byte
	var purges, repeats []bool
	var bundles []*[16]byte
	var parts []int
	for _, message := range tx.outgoing {
		var header []byte
		if message.Header != nil {
			header, _ = json.Marshal(message.Header) // Strings always encode.
		}
		lanes = append(lanes, message.Lane)
		subjects = append(subjects, message.Subject)
		purges = append(purges, message.purge)
		headers = append(headers, header)
		bodies = append(bodies, message.Body)
		bundles = append(bundles, message.bundle)
		parts = append(parts, message.part)
		repeats = append(repeats, message.Again)
	}
	tx.outgoing = nil
	tx.Queue(`INSERT INTO outbox (lane, subject, header, body, purge, bundle, part, again)
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bytea[]), unnest($4::bytea[]),
			unnest($5::boolean[]), unnest($6::uuid[]), unnest($7::integer[]), unnest($8::boolean[])`,
		lanes, subjects, headers, bodies, purges, bundles, parts, repeats)
	tx.signal(topicOutbox)
}
