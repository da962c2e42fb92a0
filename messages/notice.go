package messages

import "time"

// NoticeKind says what the node tells a carrier about a call. No kind can
// approve, send, release or configure.
type NoticeKind string

// The notice kinds.
const (
	// NoticeReceipt confirms that the node verified the result with this digest.
	NoticeReceipt NoticeKind = "receipt"
	// NoticeCancel withdraws every version up to this one.
	NoticeCancel NoticeKind = "cancel"
	// NoticeClose ends every version up to this one, with a disposition.
	NoticeClose NoticeKind = "close"
	// NoticeResend asks again for what the carrier has already sent.
	NoticeResend NoticeKind = "resend"
	// NoticeRemind has the reviewers told that the node is waiting for them.
	NoticeRemind NoticeKind = "remind"
	// NoticeTotal shares a [Total], after a NoticeTotalPage for each of its pages.
	NoticeTotal     NoticeKind = "total"
	NoticeTotalPage NoticeKind = "total_page"
)

// Disposition says what becomes of a result when its call is closed.
type Disposition string

// The dispositions.
const (
	DispositionDelete  Disposition = "delete"
	DispositionRetain  Disposition = "retain"
	DispositionArchive Disposition = "archive"
)

// Notice is what the node says about a call after publishing it.
type Notice struct {
	Schema      Schema      `json:"schema"`
	Kind        NoticeKind  `json:"kind"`
	CallID      string      `json:"id"`
	Version     int         `json:"version"`
	Run         int         `json:"run,omitempty"`
	Result      Digest      `json:"result,omitempty"`
	Disposition Disposition `json:"disposition,omitempty"`
	// At tells one resend or reminder from the next.
	At    time.Time `json:"at,omitzero"`
	Total *Total    `json:"total,omitempty"`
	// Page is a total's compressed page, and Number its place, from 1.
	Number int    `json:"number,omitempty"`
	Page   []byte `json:"page,omitempty"`
}
