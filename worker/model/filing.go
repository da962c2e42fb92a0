package model

import (
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/tabular"
)

// What a filing has in place of the node's offer and receipt, and of the send gate.
const (
	EntryOpen     messages.Action = "open"
	ActionFile    messages.Action = "file"
	ActionReceipt messages.Action = "receipt"
)

// The limits of the attachments of one request or receipt.
const (
	MaxAttachments     = 20
	MaxAttachmentBytes = 32 << 20
)

// FilingRequest opens a filing: a call that the carrier opens itself, and answers with a file.
type FilingRequest struct {
	ID           string             `json:"id"`
	Version      int                `json:"version,omitempty" minimum:"0" doc:"1 by default. The next supersedes those not yet filed"`
	Name         string             `json:"name,omitempty" doc:"The pattern's by default"`
	Requester    string             `json:"requester,omitempty"`
	Purpose      string             `json:"purpose,omitempty"`
	Jurisdiction string             `json:"jurisdiction,omitempty"`
	Line         string             `json:"line,omitempty"`
	Deadline     time.Time          `json:"deadline,omitzero" required:"false"`
	Pattern      messages.Pattern   `json:"pattern"`
	Params       messages.Arguments `json:"params,omitempty"`
	Form         *forms.Form        `json:"form,omitempty" doc:"Without one, the result is filed as a plain table"`
	Attachments  []Attachment       `json:"attachments,omitempty"`
}

// Attachment is a file that is kept with a filing, such as the requester's letter.
type Attachment struct {
	Name string `json:"name" doc:"Without a folder"`
	Data []byte `json:"data"`
}

// FileRole is what a [KeptFile] is for.
type FileRole string

// The roles of a filing's files. The last three are what is filed.
const (
	RoleForm        FileRole = "form"
	RoleWorkbook    FileRole = "workbook"
	RoleAttachment  FileRole = "attachment"
	RoleReceipt     FileRole = "receipt"
	RoleMain                 = FileRole(forms.Main)
	RoleTransmittal          = FileRole(forms.Transmittal)
	RoleNotice               = FileRole(forms.Notice)
)

// KeptFile describes a file in the ledger.
type KeptFile struct {
	Role   FileRole        `json:"role"`
	Name   string          `json:"name"`
	Bytes  int64           `json:"bytes"`
	SHA256 messages.Digest `json:"sha256"`
}

// FilingEntry is what an entry of a filing's trail says besides. The trail is the filing's only record.
type FilingEntry struct {
	// Request is the digest of the version's body, as the examiner's folder has it.
	Request messages.Digest `json:"request,omitempty"`
	Series  string          `json:"series,omitempty"`
	Period  string          `json:"period,omitempty"`
	// FormFormat is the [forms.Format] of the form among Files, or zero if there is none.
	FormFormat int        `json:"form_format,omitempty"`
	Attestor   string     `json:"attestor,omitempty"`
	Reference  string     `json:"reference,omitempty"`
	Files      []KeptFile `json:"files,omitempty"`
}

// FilingRecord is what one version of a filing has that the node's calls do not.
type FilingRecord struct {
	OpenedBy   string        `json:"opened_by"`
	Series     string        `json:"series,omitempty"`
	Period     string        `json:"period,omitempty"`
	FormFormat int           `json:"form_format,omitempty" doc:"Absent if the filing has no form"`
	Files      []KeptFile    `json:"files" doc:"The form, its workbook and the attachments"`
	Form       *forms.Report `json:"form,omitempty" doc:"For a reviewer: how the held result fits the form, or before approval its columns"`
	FormError  string        `json:"form_error,omitempty" doc:"Why that could not be found out"`
	Filed      []Filed       `json:"filed" doc:"Oldest first"`
}

// FiledRun returns the record of a run, or nil if that was not filed.
func (r *FilingRecord) FiledRun(run int) *Filed {
	for i := range r.Filed {
		if r.Filed[i].Run == run {
			return &r.Filed[i]
		}
	}
	return nil
}

// Filed is the record of one run that was filed.
type Filed struct {
	Run      int             `json:"run"`
	Result   messages.Digest `json:"result_digest"`
	FiledAt  time.Time       `json:"filed_at"`
	FiledBy  string          `json:"filed_by"`
	Attestor string          `json:"attestor"`
	Note     string          `json:"note,omitempty"`
	SHA256   messages.Digest `json:"sha256" doc:"Of the main file"`
	Files    []KeptFile      `json:"files" doc:"The main file, and then what goes beside it"`
	Receipts []Receipt       `json:"receipts"`
}

// Receipt is the requester's acknowledgement of a filed run.
type Receipt struct {
	Reference  string     `json:"reference"`
	RecordedAt time.Time  `json:"recorded_at"`
	RecordedBy string     `json:"recorded_by"`
	Files      []KeptFile `json:"files,omitempty"`
}

// FileDecision passes a filing's send gate.
type FileDecision struct {
	Target
	Digest   messages.Digest `json:"digest,omitempty" doc:"What the caller saw. The action is refused if the filing has moved on"`
	Attestor string          `json:"attestor,omitempty" doc:"Who attests to the figures. Required, unless the run was filed before"`
	Note     string          `json:"note,omitempty" doc:"For the trail, such as what a correction corrects"`
	Stale    bool            `json:"stale,omitempty" doc:"File the result even if it is stale"`
	Format   tabular.Format  `json:"format,omitempty" doc:"For a filing without a form: csv, xlsx, json or jsonl"`
}

// FileAnswer is the answer to a [FileDecision].
type FileAnswer struct {
	ID      string         `json:"id"`
	Version int            `json:"version"`
	State   messages.State `json:"state" doc:"The run's"`
	Filed
	messages.Omissions
	Repeated bool `json:"repeated" doc:"The run was filed before, and nothing has changed"`
}

// FillQuery asks for a result as it would be filed.
type FillQuery struct {
	Target
	Format tabular.Format `query:"format" doc:"For a filing without a form: csv, xlsx, json or jsonl"`
}

// FilledFiles is a result as it would be filed, or as it was.
type FilledFiles struct {
	Version int             `json:"version"`
	Run     int             `json:"run"`
	Digest  messages.Digest `json:"result_digest"`
	messages.Omissions
	Form  *forms.Report `json:"form,omitempty"`
	Files []KeptFile    `json:"files" doc:"Empty while the form has problems"`
}

// ReceiptRequest records a receipt. With no run, it is for the version's latest that was filed.
type ReceiptRequest struct {
	Target
	Reference   string       `json:"reference" doc:"The portal's confirmation number, or the like"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Calendar says when a series recurs.
type Calendar struct {
	Every    string `json:"every" doc:"week, month, quarter or year"`
	From     string `json:"from" doc:"The first period: 2030-06, 2030-Q2 or 2030, or a week's first day"`
	Until    string `json:"until,omitempty" doc:"The last period. Without it, the series goes on until it is ended"`
	DueDays  int    `json:"due_days" doc:"A filing is due at the end of this many days after its period"`
	TimeZone string `json:"time_zone,omitempty" doc:"Where days begin and end; UTC by default"`
}

// SeriesRequest starts a series. The filing's parameters, name and purpose can hold placeholders such as {end}.
type SeriesRequest struct {
	Filing   FilingRequest `json:"filing" doc:"Without a version or a deadline. Each filing's id is this one, a dash and its period"`
	Calendar Calendar      `json:"calendar"`
}

// Series opens a filing whenever a period has ended.
type Series struct {
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Requester string             `json:"requester"`
	Params    messages.Arguments `json:"params,omitempty"`
	Calendar
	StartedBy string      `json:"started_by"`
	StartedAt time.Time   `json:"started_at"`
	EndedBy   string      `json:"ended_by,omitempty"`
	EndedAt   *time.Time  `json:"ended_at,omitempty"`
	Filings   []string    `json:"filings" doc:"The ids of its filings so far"`
	Next      *NextFiling `json:"next,omitempty" doc:"Absent once the series has ended"`
}

// NextFiling is what a series will open next.
type NextFiling struct {
	ID       string             `json:"id"`
	OpensAt  time.Time          `json:"opens_at"`
	Deadline time.Time          `json:"deadline"`
	Params   messages.Arguments `json:"params,omitempty"`
}

// SeriesList has the series that go on, and then those that have ended.
type SeriesList struct {
	Series []Series `json:"series"`
}
