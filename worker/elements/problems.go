package elements

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/worker/model"
)

const maxProblems = 20

// problems collects what is wrong with a file, so that one attempt shows them all.
type problems struct {
	first []string
	count int
}

func (p *problems) add(format string, args ...any) {
	problem := fmt.Sprintf(format, args...)
	if slices.Contains(p.first, problem) {
		return
	}
	if p.count++; p.count <= maxProblems {
		p.first = append(p.first, problem)
	}
}

// check adds err, if there is one, as a problem at place.
func (p *problems) check(place string, err error) {
	if err != nil {
		p.add("%s: %v", place, err)
	}
}

func (p *problems) err() error {
	switch {
	case p.count == 0:
		return nil
	case p.count == 1:
		return model.Invalid("%s", p.first[0])
	case p.count > maxProblems:
		return model.Invalid("%d problems, of which the first are:\n  %s", p.count, strings.Join(p.first, "\n  "))
	}
	return model.Invalid("%d problems:\n  %s", p.count, strings.Join(p.first, "\n  "))
}
