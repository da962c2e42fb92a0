package model

import (
	"encoding/json"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/findings"
)

// CallSummary is one version of a call, as a list shows it.
type CallSummary struct {
	ID           string         `json:"id"`
	Version      int            `json:"version"`
	Run          int            `json:"run" doc:"0 until the version is approved"`
	State        messages.State `json:"state"`
	Name         string         `json:"name"`
	Requester    string         `json:"requester"`
	SignedBy     string         `json:"signed_by" doc:"The name that the signer's key is pinned to, if it is signed and pinned"`
	SignerKey    string         `json:"signer_key,omitempty" doc:"The key that the call is signed with"`
	Jurisdiction string         `json:"jurisdiction"`
	Line         string         `json:"line"`
	Deadline     *time.Time     `json:"deadline,omitempty"`
	OfferedAt    time.Time      `json:"offered_at"`
	ChangedAt    time.Time      `json:"changed_at"`
	Filing       bool           `json:"filing" doc:"The carrier opened it, and the node knows nothing of it"`
	Stale        bool           `json:"stale" doc:"The figures of its latest result that is held or at the node would now differ"`
	Overdue      bool           `json:"overdue" doc:"The deadline has passed, and no result has been sent"`
	Paused       bool           `json:"paused" doc:"After a restore or a failover, a sent result is not published until it is sent again"`
	Sent         *SentRun       `json:"sent,omitempty" doc:"The latest run whose result has left, which may be an earlier one"`
}

// Signature says in words who signed the call. The requester is only a label, which anyone can write.
func (s CallSummary) Signature() string {
	switch {
	case s.SignedBy != "":
		return "signed by " + s.SignedBy
	case s.SignerKey != "":
		return "signed with a key that is not pinned"
	}
	return "unsigned"
}

// CallList is one page of calls.
type CallList struct {
	Calls []CallSummary `json:"calls"`
	Next  string        `json:"next,omitempty" doc:"Pass as after to get the next page"`
}

// Call is everything about one version of a call.
type Call struct {
	CallSummary
	// Omissions and Coverage are those of the current run's result.
	messages.Omissions
	messages.Coverage
	Purpose string             `json:"purpose"`
	Params  messages.Arguments `json:"params,omitempty"`
	Pattern *messages.Pattern  `json:"pattern,omitempty"`

	Digest         messages.Digest `json:"digest,omitempty" doc:"What the next decision binds to"`
	ApprovalDigest messages.Digest `json:"approval_digest,omitempty" doc:"The pattern and parameters"`
	PatternDigest  messages.Digest `json:"pattern_digest,omitempty" doc:"The pattern alone, as policy knows it"`
	NeedsDigest    bool            `json:"needs_digest" doc:"Approve and send must name the digest"`

	Actions     []messages.Action    `json:"actions" doc:"What the carrier can do now"`
	Versions    []int                `json:"versions"`
	Liked       bool                 `json:"liked"`
	Consented   bool                 `json:"consented"`
	OnHold      bool                 `json:"on_hold" doc:"The carrier keeps its copy, whatever the node or retention says"`
	ApprovedBy  string               `json:"approved_by,omitempty"`
	Reason      string               `json:"reason,omitempty" doc:"Of a decline, withhold or expiry, or a send's note"`
	Disposition messages.Disposition `json:"disposition,omitempty"`
	Unpublished bool                 `json:"unpublished,omitempty" doc:"In the answer to withhold: the broker does not have it yet"`

	Progress  string              `json:"progress,omitempty" doc:"What a run of more than a few seconds is doing"`
	Rehearsal *findings.Rehearsal `json:"rehearsal,omitempty" doc:"Absent while it is under way, and where policy approved"`
	Precedent *Precedent          `json:"precedent,omitempty"`
	Record    *FilingRecord       `json:"filing_record,omitempty" doc:"Only for a filing"`
	// Changes are those since the earlier answer to the same pattern, while a person has a say on the result.
	Changes          *Diff     `json:"changes,omitempty"`
	ChangesError     string    `json:"changes_error,omitempty" doc:"Why changes is absent, though there may be an earlier answer"`
	StaleChanges     *Diff     `json:"stale_changes,omitempty" doc:"What the figures of a stale result would be, as of its last check"`
	Revision         *Revision `json:"revision,omitempty" doc:"For a draft or an offer that follows another version"`
	NeedsOtherSender bool      `json:"needs_other_sender,omitempty" doc:"The caller approved it, and policy.separate_sender is set"`
	AlreadyBy        string    `json:"already_by,omitempty" doc:"In the answer to a decision that came too late: who had made it"`
	TotalCarriers    int       `json:"total_carriers,omitempty" doc:"How many other carriers are in the total that the node has shared"`
	// Runs are the recorded outcomes, oldest first.
	Runs []Run `json:"runs"`
}

// CurrentRun is the outcome of the latest run, or nil if it has none yet.
func (c *Call) CurrentRun() *Run {
	if last := len(c.Runs) - 1; last >= 0 && c.Runs[last].Run == c.Run {
		return &c.Runs[last]
	}
	return nil
}

// Precedent is the last pattern of the same name that a person approved.
type Precedent struct {
	CallID     string    `json:"id"`
	Version    int       `json:"version"`
	ApprovedBy string    `json:"approved_by"`
	ApprovedAt time.Time `json:"approved_at"`
	Diff       string    `json:"diff" doc:"A unified diff from that pattern and its parameters; empty if they are the same"`
}

// Run is the one recorded outcome of a run.
type Run struct {
	Run    int             `json:"run"`
	State  messages.State  `json:"state"`
	Digest messages.Digest `json:"result_digest,omitempty"`
	SentBy string          `json:"sent_by,omitempty"`
	Kept   bool            `json:"kept" doc:"The ledger still has the rows"`
	// Stale is as of CheckedAt.
	Stale       bool      `json:"stale"`
	StaleReason string    `json:"stale_reason,omitempty"`
	CheckedAt   time.Time `json:"checked_at,omitzero"`
	RunReport
}

// RunReport is what the worker found in a run. None of it goes to the node.
type RunReport struct {
	FinishedAt time.Time `json:"finished_at"`
	Attempts   int       `json:"attempts" doc:"Attempts used; outages and shutdowns use none"`
	Rows       int64     `json:"rows"`
	messages.Omissions
	messages.Coverage
	BrokenEdits []findings.BrokenEdit `json:"broken_edits,omitempty" doc:"The invalid records in its tables, left out or not"`
	Holds       []string              `json:"holds,omitempty" doc:"Why a person must send and release it, whatever the policy"`
	Tables      []string              `json:"tables,omitempty"`
	Snapshot    string                `json:"snapshot,omitempty" doc:"The Postgres snapshot that the run read"`
	DataState   string                `json:"data_state,omitempty" doc:"A digest that changes with any record or rule of its tables"`
	Loads       LoadBasis             `json:"loads,omitzero" doc:"The loads that were in that snapshot"`
	Allowed     []string              `json:"allowed,omitempty" doc:"The withheld columns that this run could read"`
	Disclosure  *findings.Disclosure  `json:"disclosure,omitempty" doc:"How many policyholders stand behind its figures"`
	Books       books.Standing        `json:"totals,omitzero" doc:"How its tables stood against the general ledger, in that snapshot"`
	// Findings can hold values from the data, so a viewer does not get them.
	Findings
}

// Findings are the parts of a report that can hold values from the data.
type Findings struct {
	Gaps            []findings.Gap            `json:"gaps,omitempty" doc:"The latest 100 stops in a company's and state's records"`
	Differences     []books.Tie               `json:"total_differences,omitempty" doc:"The first 20 totals that differ"`
	Unblanked       messages.Digest           `json:"unblanked,omitempty" doc:"A digest of its figures before any was blanked"`
	Error           string                    `json:"error,omitempty"`
	Failure         *findings.PatternError    `json:"failure,omitempty"`
	ExcludedRecords []findings.ExcludedRecord `json:"excluded_records,omitempty"`
	Amounts         []findings.Amount         `json:"excluded_amounts,omitempty" doc:"What the excluded records add up to"`
	LeftOut         []messages.Digest         `json:"left_out,omitempty" doc:"The valid records that a person decided to exclude"`
}

// Audit is a call's trail.
type Audit struct {
	CallID   string       `json:"id"`
	Verified bool         `json:"verified"`
	Problem  string       `json:"problem,omitempty"`
	Head     string       `json:"head" doc:"The last hash, which vouches for the whole trail"`
	Entries  []AuditEntry `json:"entries"`
}

// AuditEntry is one link of a trail.
type AuditEntry struct {
	Seq    int             `json:"seq"`
	At     time.Time       `json:"at"`
	Actor  string          `json:"actor"`
	Action string          `json:"action"`
	Detail json.RawMessage `json:"detail" doc:"An AuditDetail, as it was hashed"`
	Hash   string          `json:"hash"`
}

// AuditDetail is what an entry was about.
type AuditDetail struct {
	Version  int             `json:"version,omitempty"`
	Run      int             `json:"run,omitempty"`
	Pattern  messages.Digest `json:"pattern,omitempty"`
	Approval messages.Digest `json:"approval,omitempty"`
	Policy   messages.Digest `json:"policy,omitempty"`
	Result   messages.Digest `json:"result,omitempty"`
	Note     string          `json:"note,omitempty"`
	// Stale says that a person passed a gate whether or not the result was stale.
	Stale bool `json:"stale,omitempty"`
	// LeaveOut are the digests of the valid records that a person decided to exclude.
	LeaveOut []messages.Digest `json:"leave_out,omitempty"`
	// Filing is what only a filing's trail says.
	Filing *FilingEntry `json:"filing,omitempty"`
	// Allow are the withheld columns that an approval granted to the version's runs.
	Allow []string `json:"allow,omitempty"`
	// Event is what the node was told.
	Event *messages.Event `json:"event,omitempty"`
}

// Details decodes the entry's detail. A tampered one gives what could be read of it.
func (e AuditEntry) Details() (detail AuditDetail) {
	_ = json.Unmarshal(e.Detail, &detail)
	return detail
}

// ResultSummary describes a result column by column.
type ResultSummary struct {
	Run    int             `json:"run"`
	Digest messages.Digest `json:"result_digest"`
	Stale  bool            `json:"stale"`
	messages.Omissions
	messages.Coverage
	Books books.Standing `json:"totals,omitzero" doc:"How its tables stood against the general ledger"`
	Sets  []SetSummary   `json:"sets"`
}

// SetSummary describes one result set.
type SetSummary struct {
	Name    string          `json:"name,omitempty"`
	Rows    int64           `json:"rows"`
	Columns []ColumnSummary `json:"columns"`
}

// ColumnSummary helps a reviewer to see what a column gives away.
type ColumnSummary struct {
	messages.Column
	Nulls        int64  `json:"nulls"`
	Distinct     int    `json:"distinct"`
	MoreDistinct bool   `json:"more_distinct,omitempty" doc:"Counting stopped at distinct"`
	Min          string `json:"min"`
	Max          string `json:"max"`
	Sum          string `json:"sum,omitempty" doc:"Exact; for integer and numeric columns that can be added up, unlike codes and ratios"`
}

// RefusedMessage is an inbound message that was not taken.
type RefusedMessage struct {
	At      time.Time       `json:"at"`
	Subject string          `json:"subject"`
	Digest  messages.Digest `json:"digest"`
	Code    messages.Code   `json:"code"`
	Reason  string          `json:"reason"`
}

// RefusedList is the latest refused messages.
type RefusedList struct {
	Refused []RefusedMessage `json:"refused"`
}

// Resumed says what was paused, and no longer is.
type Resumed struct {
	Calls  []string `json:"calls" doc:"The calls whose results are published again"`
	Policy bool     `json:"policy" doc:"Policy was not sending or releasing, and now does"`
}

// Refreshed counts what a call-out found.
type Refreshed struct {
	Outstanding int `json:"outstanding" doc:"Calls on the node's roster"`
	Fetched     int `json:"fetched" doc:"Versions and notices that the carrier lacked"`
}
