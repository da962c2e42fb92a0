// Package deliveries turns the values that package elements has collected into
// typed tables of the base schema, and traces each figure back to its cells.
package deliveries

import "github.com/datacall/datacall/worker/elements"

// Service is safe for concurrent use, and any number can share a ledger.
type Service struct {
	config  elements.Config
	answers *elements.Service
}

// New makes each new answer outdate the deliveries that lack it. Their tables are among those of elements.
func New(config elements.Config, answers *elements.Service) *Service {
	answers.OnAnswer(outdate)
	return &Service{config: config, answers: answers}
}
