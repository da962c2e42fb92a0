package messages

import (
	"net/textproto"
	"slices"
)

// SignedEvent is an event with the digests of the version that it is about. The
// signature covers all three, so a carrier that has lost its own record of an
// approval cannot be led to believe that it was of another pattern.
type SignedEvent struct {
	Event
	// Both are empty for a draft, and for a refusal.
	Approval, Pattern Digest
}

// SignEvent returns an event's message.
func (s *Signer) SignEvent(event SignedEvent) (header textproto.MIMEHeader, body []byte) {
	body = Encode(&event.Event)
	header = textproto.MIMEHeader{HeaderKey: {s.key}, HeaderSignature: {s.sign(event.signedBytes(body))}}
	if event.Approval != "" || event.Pattern != "" {
		header.Set(HeaderApproval, string(event.Approval))
		header.Set(HeaderPattern, string(event.Pattern))
	}
	return header, body
}

// OpenEvent decodes an event's message, and reports whether one of trustedKeys signed it.
func OpenEvent(header textproto.MIMEHeader, body []byte, trustedKeys []string) (event SignedEvent, trusted bool, err error) {
	if err := Decode(body, &event.Event); err != nil {
		return event, false, err
	}
	event.Approval = Digest(header.Get(HeaderApproval))
	event.Pattern = Digest(header.Get(HeaderPattern))
	key := header.Get(HeaderKey)
	trusted = slices.Contains(trustedKeys, key) && signatureMatches(key, header.Get(HeaderSignature), event.signedBytes(body))
	return event, trusted, nil
}

// signedBytes has line feeds between its parts, since no header can hold one.
func (e SignedEvent) signedBytes(body []byte) []byte {
	return append([]byte(e.Approval+"\n"+e.Pattern+"\n"), body...)
}
