package elements

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/worker/model"
)

// MaxProblems bounds those that one error lists.
const MaxProblems = 20

// Problems collects what is wrong with a file, so that one attempt shows them all.
type Problems struct {
	first []string
	Count int
}

// Add notes a problem, unless it is listed already.
func (p *Problems) Add(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if slices.Contains(p.first, problem) {
		return
	}
	p.Count++
	if p.Count <= MaxProblems {
		p.first = append(p.first, problem)
	}
}

// Check adds err, if there is one, as a problem at place.
func (p *Problems) Check(place string, err error) {
	if err != nil {
		p.Add("%s: %v", place, err)
	}
}

// Err is nil if there is no problem.
func (p *Problems) Err() error {
	switch {
	case p.Count == 0:
		return nil
	case p.Count == 1:
		return model.Invalid("%s", p.first[0])
	case p.Count > MaxProblems:
		return model.Invalid("%d problems, of which the first are:\n  %s", p.Count, strings.Join(p.first, "\n  "))
	}
	return model.Invalid("%d problems:\n  %s", p.Count, strings.Join(p.first, "\n  "))
}
