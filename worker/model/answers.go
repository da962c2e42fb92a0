package model

import "time"

// FaultyAnswer is a file that came back without one good value, and so was not stored.
type FaultyAnswer struct {
	File        string    `json:"file"`
	Rejected    int       `json:"rejected"`
	CollectedBy string    `json:"collected_by"`
	CollectedAt time.Time `json:"collected_at"`
}

// AnswerDetail is what one recipient was asked, and what is still lacking.
type AnswerDetail struct {
	Asked []Element `json:"asked"`
	// Blanks and Faults name identifiers and values, so a viewer does not get them.
	Blanks []string     `json:"blanks,omitempty" doc:"The first 1000 rows that its stored answer left blank"`
	Faults []CellReject `json:"faults,omitempty" doc:"The first 1000 rejects of its faulty answer"`
}

// Acceptance is the accept of a held run, while it is under way.
type Acceptance struct {
	By      string `json:"by"`
	Percent int    `json:"percent" doc:"The share of its records that have been written again"`
}

// FeedParam is a value that a feed's run is given.
type FeedParam struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	Default     *string `json:"default,omitempty"`
}
