package ledger

import (
	"encoding/json"
	"net/textproto"
	"strconv"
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

	purge bool
	// bundle is set for a part, whose body stays where it is.
	bundle *[16]byte
	part   int
}

// Publish adds a message to the outbox.
func (tx *Tx) Publish(message Message) { tx.outgoing = append(tx.outgoing, message) }

// PublishParts adds a message for a bundle's parts 1 to count, on subjectPrefix plus the number.
func (tx *Tx) PublishParts(lane, subjectPrefix string, bundle Bundle, count int) {
	for part := 1; part <= count; part++ {
		tx.Publish(Message{Lane: lane, Subject: subjectPrefix + strconv.Itoa(part), bundle: (*[16]byte)(&bundle), part: part})
	}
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
	var bundles []*[16]byte
	var parts []int
	for _, message := range tx.outgoing {
		var header []byte
		if message.Header != nil {
			header, _ = json.Marshal(message.Header) // Strings always encode.
		}
		lanes, subjects, purges = append(lanes, message.Lane), append(subjects, message.Subject), append(purges, message.purge)
		headers, bodies = append(headers, header), append(bodies, message.Body)
		bundles, parts = append(bundles, message.bundle), append(parts, message.part)
	}
	tx.outgoing = nil
	tx.Queue(`INSERT INTO outbox (lane, subject, header, body, purge, bundle, part)
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bytea[]), unnest($4::bytea[]), unnest($5::boolean[]), unnest($6::uuid[]), unnest($7::integer[])`,
		lanes, subjects, headers, bodies, purges, bundles, parts)
	tx.signal(topicOutbox)
}
