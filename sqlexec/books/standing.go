package books

import (
	"fmt"
	"slices"
)

// listedDifferences bounds those that a result's report names.
const listedDifferences = 20

// Standing is how the tables of a result stood against the books. It has no amount.
type Standing struct {
	Status   Status `json:"status" enum:"agrees,accepted,differs,unchecked" doc:"The worst of the totals'; unchecked if there is none"`
	Agree    int    `json:"agree"`
	Accepted int    `json:"accepted"`
	Differ   int    `json:"differ"`
	Gaps     int    `json:"gaps" doc:"The measures of a company and state that have months with records and no total"`
}

// Review is a standing, with the first of the totals that differ.
type Review struct {
	Standing
	Differences []Tie
}

// Adds reports a difference that an earlier review does not have.
func (r Review) Adds(earlier Review) bool {
	isNew := func(tie Tie) bool {
		return !slices.ContainsFunc(earlier.Differences, func(t Tie) bool { return t.ID == tie.ID && t.Difference == tie.Difference })
	}
	return r.Differ > earlier.Differ || slices.ContainsFunc(r.Differences, isNew)
}

// Standing sums up the ties and gaps of the accounts that are wanted, and returns the first ties that differ.
func (r *Reconciliation) Standing(wanted func(Account) bool) (standing Standing, differences []Tie) {
	standing.Status = Unchecked
	if r == nil {
		return standing, nil
	}
	for _, tie := range r.Ties {
		switch {
		case !wanted(tie.Account):
		case tie.Status == Agrees:
			standing.Agree++
		case tie.Status == Accepted:
			standing.Accepted++
		default:
			standing.Differ++
			if len(differences) < listedDifferences {
				differences = append(differences, tie)
			}
		}
	}
	for _, gap := range r.Gaps {
		if wanted(gap.Account) {
			standing.Gaps++
		}
	}
	switch {
	case standing.Differ > 0:
		standing.Status = Differs
	case standing.Accepted > 0:
		standing.Status = Accepted
	case standing.Agree > 0:
		standing.Status = Agrees
	}
	return standing, differences
}

// Doubts is the reason, if there is one, why a person must look before the result leaves.
func (s Standing) Doubts() []string {
	if s.Differ == 0 {
		return nil
	}
	return []string{fmt.Sprintf("its tables do not agree with the books (%d of %d totals)", s.Differ, s.totals())}
}

func (s Standing) totals() int { return s.Agree + s.Accepted + s.Differ }

func (s Standing) String() string {
	if s.totals() == 0 {
		return "not checked against the books, since no total was loaded for these tables"
	}
	text := fmt.Sprintf("totals that agree: %d of %d", s.Agree, s.totals())
	if s.Accepted > 0 {
		text += fmt.Sprintf("; with an accepted difference: %d", s.Accepted)
	}
	if s.Differ > 0 {
		text += fmt.Sprintf("; that differ: %d", s.Differ)
	}
	if s.Gaps > 0 {
		text += fmt.Sprintf("; measures of a company and state with months that no total covers: %d", s.Gaps)
	}
	return text
}
