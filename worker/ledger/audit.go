package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Trail is the end of a subject's hash chain. Its owner stores it in a row that
// it locks while appending, which also shows when entries were cut off the end.
type Trail struct {
	Subject string
	Length  int
	Head    string
}

// Entry is one link of a trail.
type Entry struct {
	Subject string
	Seq     int
	At      time.Time
	Actor   string
	Action  string
	// Detail is JSON, kept as the text that was hashed.
	Detail string
	Hash   string
}

// hash covers the previous hash and every field, each after its length in bytes.
func (e *Entry) hash(previous string) string {
	sum := sha256.New()
	for _, field := range []string{previous, e.Subject, fmt.Sprint(e.Seq), fmt.Sprint(e.At.UnixMicro()), e.Actor, e.Action, e.Detail} {
		fmt.Fprintf(sum, "%d:%s", len(field), field)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Append adds an entry to trail, and moves trail's end.
func (tx *Tx) Append(trail *Trail, at time.Time, actor, action string, detail []byte) {
	entry := Entry{
		Subject: trail.Subject, Seq: trail.Length + 1, At: at.Truncate(time.Microsecond), Actor: actor, Action: action,
		Detail: string(detail),
	}
	entry.Hash = entry.hash(trail.Head)
	trail.Length, trail.Head = entry.Seq, entry.Hash
	tx.entries = append(tx.entries, entry)
}

func (tx *Tx) queueEntries() {
	if len(tx.entries) == 0 {
		return
	}
	var subjects, actors, actions, details, hashes []string
	var seqs []int
	var times []time.Time
	for _, e := range tx.entries {
		subjects = append(subjects, e.Subject)
		seqs = append(seqs, e.Seq)
		times = append(times, e.At)
		actors = append(actors, e.Actor)
		actions = append(actions, e.Action)
		details = append(details, e.Detail)
		hashes = append(hashes, e.Hash)
	}
	tx.Queue(`INSERT INTO audit
		SELECT unnest($1::text[]), unnest($2::integer[]), unnest($3::timestamptz[]), unnest($4::text[]), unnest($5::text[]),
		unnest($6::text[]), unnest($7::text[])`,
		subjects, seqs, times, actors, actions, details, hashes)
}

// Entries reads a trail into entries at the next flush.
func (tx *Tx) Entries(trail Trail, entries *[]Entry) {
	tx.Queue(`SELECT subject, seq, at, actor, action, detail, hash FROM audit WHERE subject = $1 ORDER BY seq`, trail.Subject).
		Query(func(rows pgx.Rows) (err error) {
			*entries, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Entry])
			return err
		})
}

// Verify reports the first place where entries are not the chain that ends at the trail's head.
func (t Trail) Verify(entries []Entry) error {
	previous := ""
	for i, entry := range entries {
		if entry.Seq != i+1 {
			return fmt.Errorf("entry %d is missing", i+1)
		}
		if entry.Hash != entry.hash(previous) {
			return fmt.Errorf("entry %d has been changed", entry.Seq)
		}
		previous = entry.Hash
	}
	if len(entries) != t.Length || previous != t.Head {
		return fmt.Errorf("the trail has %d entries, and does not end where the recorded %d did", len(entries), t.Length)
	}
	return nil
}
