package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
)

// backupSchema names the format of a saved roster, which is JSON Lines with one entry to a line.
const backupSchema = "datacall.roster.v1"

type backupEntry struct {
	Schema  string `json:"schema"`
	Subject string `json:"subject"`
	// Body is text, and not nested JSON, since carriers know a message by the digest of its exact bytes.
	Body   string                 `json:"body"`
	Signed messages.CallSignature `json:"signed,omitzero"`
}

// RosterCount says how many entries were saved or restored.
type RosterCount struct {
	Carriers int `json:"carriers"`
	// Items are calls and notices.
	Items int `json:"items"`
}

func (n *RosterCount) add(subject string) {
	if strings.HasPrefix(subject, carrierPrefix) {
		n.Carriers++
	} else {
		n.Items++
	}
}

// SaveRoster writes the enrolments, calls and notices: all that the node knows and no carrier could send again.
func (c *Client) SaveRoster(ctx context.Context, w io.Writer) (saved RosterCount, err error) {
	encoder := json.NewEncoder(w)
	err = c.scan(ctx, rosterStream, rosterPrefix+">", 0, false, func(message jetstream.Msg) error {
		saved.add(message.Subject())
		signed := messages.CallSignatureIn(textproto.MIMEHeader(message.Headers()))
		return encoder.Encode(backupEntry{Schema: backupSchema, Subject: message.Subject(), Body: string(message.Data()), Signed: signed})
	})
	if err == nil && saved == (RosterCount{}) {
		return saved, errors.New("the roster is empty, so there is nothing to save")
	}
	return saved, err
}

// RestoreRoster adds the saved entries that the roster lacks, and changes none that it has.
// It creates the streams of the carriers that it enrols, and pushes nothing to them.
func (c *Client) RestoreRoster(ctx context.Context, r io.Reader) (restored RosterCount, err error) {
	decoder := json.NewDecoder(r)
	for number := 1; ; number++ {
		var entry backupEntry
		err := decoder.Decode(&entry)
		if errors.Is(err, io.EOF) && number > 1 {
			return restored, nil
		}
		if err != nil || entry.Schema != backupSchema || !strings.HasPrefix(entry.Subject, rosterPrefix) {
			return restored, fmt.Errorf("line %d is not an entry of a roster saved with `datacall node roster save`", number)
		}
		present, err := c.lookUp(ctx, entry.Subject)
		if err != nil {
			return restored, err
		}
		if present != nil {
			continue
		}
		if err := c.restoreEntry(ctx, entry); err != nil {
			return restored, fmt.Errorf("line %d: %w", number, err)
		}
		restored.add(entry.Subject)
	}
}

func (c *Client) restoreEntry(ctx context.Context, saved backupEntry) error {
	if !strings.HasPrefix(saved.Subject, carrierPrefix) {
		return c.enter(ctx, saved.Subject, entry{[]byte(saved.Body), saved.Signed})
	}
	var carrier Carrier
	if err := json.Unmarshal([]byte(saved.Body), &carrier); err != nil {
		return err
	}
	return c.Enrol(ctx, carrier)
}

// enrolMissing enrols those of carriers that are not enrolled.
func (c *Client) enrolMissing(ctx context.Context, carriers []Carrier) error {
	for _, carrier := range carriers {
		_, enrolled, err := c.Carrier(ctx, carrier.Org)
		if err == nil && !enrolled {
			err = c.Enrol(ctx, carrier)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
