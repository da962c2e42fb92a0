package sqlexec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/standin"
	"github.com/datacall/datacall/sqlexec/survey"
)

// measure finds how many subjects stand behind each figure of the finished result, if the run's options ask for that.
func (a *attempt) measure(tables []string) error {
	result := a.options.Measure
	if result == nil {
		return nil
	}
	hasSubjects := func(table *survey.Table) bool { return !table.Definition.NoSubject }
	if len(tables) == 0 || !slices.ContainsFunc(a.survey.Direct(tables), hasSubjects) {
		return result.Measure(nil)
	}
	set, err := a.findRowLevelSet(tables)
	if err != nil {
		return err
	}
	if set >= 0 {
		result.MarkRowLevel(set)
		return nil
	}
	if !result.NeedsProbes() {
		return result.Measure(nil)
	}

	progress.Step(a.Ctx, "sorting policyholders into buckets, to measure what the result discloses")
	buckets, err := standin.NewBuckets(a.Transaction, a.survey, standin.BucketTask{
		Statements: a.statements,
		Tables:     tables,
		Skipped:    a.skipped,
		Allow:      a.options.Allow,
		Secret:     a.options.Secret,
		Limits:     a.sandbox.limits,
		Deadline:   time.Now().Add(a.sandbox.limits.DisclosureTime),
	})
	if verdict, refused := errors.AsType[standin.Verdict](err); refused {
		result.LeaveUnchecked(string(verdict))
		return nil
	}
	// The tables were not locked between the run and its probes.
	if err := cmp.Or(a.checkSteady(tables), err); err != nil {
		return err
	}
	return result.Measure(buckets)
}

// whyUnmeasured leaves out Postgres's own message, which could quote a value.
func whyUnmeasured(err error) string {
	failure, ok := errors.AsType[*findings.PatternError](err)
	switch {
	case !ok:
		return "its measurement failed"
	case failure.Raised != nil:
		return "its measurement failed with SQLSTATE " + failure.SQLState
	}
	return "in its measurement, " + failure.Message
}

// planNode is a step of EXPLAIN's output.
type planNode struct {
	Type         string     `json:"Node Type"`
	Relation     string     `json:"Relation Name"`
	Relationship string     `json:"Parent Relationship"`
	JoinType     string     `json:"Join Type"`
	Plans        []planNode `json:"Plans"`
}

// passesOn reports whether the records of any of the tables reach the top of the plan without being grouped.
func (n planNode) passesOn(tables []string) bool {
	if slices.Contains([]string{"Aggregate", "Group", "Unique", "SetOp"}, n.Type) {
		return false
	}
	onlyFilters := n.JoinType == "Semi" || n.JoinType == "Anti"
	return slices.Contains(tables, n.Relation) || slices.ContainsFunc(n.Plans, func(below planNode) bool {
		isAside := below.Relationship == "InitPlan" || below.Relationship == "SubPlan" || onlyFilters && below.Relationship == "Inner"
		return !isAside && below.passesOn(tables)
	})
}

// findRowLevelSet rewinds, and returns the first result set that plainly lists records, or -1. It goes by
// the queries' plans, so it tells nothing of a pattern that needs its scratch objects, which the probes then judge.
func (a *attempt) findRowLevelSet(tables []string) (int, error) {
	if _, err := a.rewind(); err != nil {
		return -1, err
	}
	needsScratch := func(s script.Statement) bool {
		return s.Kind != script.Query || s.Fills != "" || s.Script != script.Extract
	}
	if slices.ContainsFunc(a.statements, needsScratch) || len(a.options.Allow) > 0 {
		return -1, nil
	}
	var personal []string
	for _, r := range a.survey.Layout.Underneath(tables) {
		if !a.survey.Table(r).Definition.NoSubject {
			personal = append(personal, r.Name)
		}
	}
	for set, statement := range a.statements {
		var plans []struct{ Plan planNode }
		statement.SQL = "EXPLAIN (FORMAT JSON, COSTS OFF) " + statement.SQL
		err := a.Ask(statement, func(values [][]byte) error { return json.Unmarshal(values[0], &plans) })
		if err != nil {
			return -1, err
		}
		if a.options.Measure.HasRows(set) && len(plans) > 0 && plans[0].Plan.passesOn(personal) {
			return set, nil
		}
	}
	_, err := a.rewind()
	return -1, err
}

// CheckAllowed returns a [*findings.PatternError] for a table.column that [RunOptions.Allow] cannot take.
func (s *Sandbox) CheckAllowed(ctx context.Context, columns []string) error {
	return s.rehearsals.Transact(ctx, s.limits.RehearsalTime, func(t *session.Transaction) error {
		catalog, err := standin.ReadCatalog(t, s.patterns.Config.User)
		for _, name := range columns {
			err = cmp.Or(err, catalog.CheckAllowed(name))
		}
		return err
	})
}
