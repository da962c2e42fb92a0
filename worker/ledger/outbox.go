package ledger

import (
	"encoding/json"
	"net/textproto"
)

// Message is something to publish once its transaction has committed.
type Message struct {
	// Lane orders messages: those of one lane are published one after another,
	// provided that the transactions which add to it take turns.
	Lane    string
	Subject string
	Header  textproto.MIMEHeader
	Body    []byte

	purge bool
}

// Publish adds a message to the outbox.
func (tx *Tx) Publish(message Message) { tx.outgoing = append(tx.outgoing, message) }

// PublishParts adds a message for each part of a bundle, on subjectPrefix plus its number.
func (tx *Tx) PublishParts(lane, subjectPrefix string, bundle Bundle) {
	tx.queueOutgoing()
	tx.Queue(`INSERT INTO outbox (lane, subject, bundle, part)
		SELECT $1, $2::text || number, bundle, number FROM parts WHERE bundle = $3 ORDER BY number`, lane, subjectPrefix, [16]byte(bundle))
	tx.signal(topicOutbox)
}

// Recall drops the lane's unpublished messages under subjectPrefix, and has the
// published ones purged from the broker. Nothing may be published there afterwards.
func (tx *Tx) Recall(lane, subjectPrefix string) {
	tx.queueOutgoing()
	tx.Queue(`DELETE FROM outbox WHERE lane = $1 AND starts_with(subject, $2)`, lane, subjectPrefix)
	tx.Publish(Message{Lane: lane, Subject: subjectPrefix, purge: true})
}

// ClearLane drops the lane's unpublished messages. Purges stay.
func (tx *Tx) ClearLane(lane string) {
	tx.queueOutgoing()
	tx.Queue(`DELETE FROM outbox WHERE lane = $1 AND NOT purge`, lane)
}

// queueOutgoing writes the messages so far with one statement.
func (tx *Tx) queueOutgoing() {
	if len(tx.outgoing) == 0 {
		return
	}
	var lanes, subjects []string
	var headers, bodies [][]byte
	var purges []bool
	for _, message := range tx.outgoing {
		var header []byte
		if message.Header != nil {
			header, _ = json.Marshal(message.Header) // Strings always encode.
		}
		lanes, subjects, purges = append(lanes, message.Lane), append(subjects, message.Subject), append(purges, message.purge)
		headers, bodies = append(headers, header), append(bodies, message.Body)
	}
	tx.outgoing = nil
	tx.Queue(`INSERT INTO outbox (lane, subject, header, body, purge)
		SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[], $4::bytea[], $5::boolean[])`, lanes, subjects, headers, bodies, purges)
	tx.signal(topicOutbox)
}
