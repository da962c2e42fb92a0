package model

import (
	"time"
)

// AnswerState says how far a recipient has answered.
type AnswerState string

// The states.
const (
	Waiting  AnswerState = "waiting"
	Answered AnswerState = "answered"
	// AnsweredInPart is an answer with rejects.
	AnsweredInPart AnswerState = "partial"
	// Faulty is a file that came back without one good value.
	Faulty AnswerState = "faulty"
	// Outdated is an answer to a template that has since been made again with other rows.
	Outdated AnswerState = "outdated"
	// AnswerDropped is an answer whose values were dropped.
	AnswerDropped AnswerState = "dropped"
)

// ElementRequest is elements asked of recipients for one period.
type ElementRequest struct {
	Name         string      `json:"name"`
	Period       string      `json:"period"`
	Due          string      `json:"due,omitempty" format:"date"`
	Instructions []string    `json:"instructions" doc:"The lines that each workbook carries"`
	Answered     int         `json:"answered" doc:"How many of the recipients have an answer that stands"`
	InPart       int         `json:"in_part" doc:"How many of those answers have rejects"`
	Recipients   []Recipient `json:"recipients"`
}

// Recipient is who was sent a template, and what came back.
type Recipient struct {
	Name        string        `json:"name"`
	State       AnswerState   `json:"state" enum:"waiting,answered,partial,faulty,outdated,dropped"`
	Overdue     bool          `json:"overdue"`
	Template    string        `json:"template"`
	Rows        int           `json:"rows"`
	Submissions int           `json:"submissions"`
	Answer      *Segment      `json:"answer,omitempty"`
	Faulty      *FaultyAnswer `json:"faulty,omitempty" doc:"Its latest file, if that had no good value"`
}

// ElementRequestList is requests, the latest first.
type ElementRequestList struct {
	Requests []ElementRequest `json:"requests"`
}

// SegmentState says where a segment's values are.
type SegmentState string

// The states.
const (
	SegmentStored   SegmentState = "stored"
	SegmentArchived SegmentState = "archived"
	SegmentDropped  SegmentState = "dropped"
	SegmentReplaced SegmentState = "replaced"
)

// Segment is the values that one file gave: one recipient's answer to one request.
type Segment struct {
	ID          int64        `json:"id"`
	Request     string       `json:"request"`
	Recipient   string       `json:"recipient"`
	Period      string       `json:"period"`
	Template    string       `json:"template"`
	State       SegmentState `json:"state" enum:"stored,archived,dropped,replaced"`
	File        string       `json:"file"`
	Values      int          `json:"values"`
	Blank       int          `json:"blank"`
	Rejected    int          `json:"rejected"`
	Run         int64        `json:"run" doc:"Its place in the history of loads, which has its rejects"`
	CollectedBy string       `json:"collected_by"`
	CollectedAt time.Time    `json:"collected_at"`
}

// SegmentFilter selects segments.
type SegmentFilter struct {
	Period    string `query:"period" doc:"Segments within this period"`
	Request   string `query:"request" pattern:"^[^\\x00]*$"`
	Recipient string `query:"recipient" pattern:"^[^\\x00]*$"`
	Replaced  bool   `query:"replaced" doc:"Also those that a resubmission replaced"`
}

// SegmentList is segments in order of period, request, recipient and time.
type SegmentList struct {
	Segments []Segment `json:"segments"`
}
