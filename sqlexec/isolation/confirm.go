package isolation

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/standin"
)

// confirm adds each suspect back in turn and clears those that then pass. It
// reports whether all of them stand.
func (iso *isolation) confirm() (bool, error) {
	others := iso.everything()
	var standing []suspect
	for _, s := range iso.suspects {
		if !s.invalid {
			failure, err := iso.probe(others.Adding(s.Record), len(iso.Statements))
			if err != nil {
				return false, err
			}
			if failure == nil {
				iso.cleared[s.ID] = true
				continue
			}
			s.cause = failure
		}
		standing = append(standing, s)
		if len(standing) > iso.task.Limits.Excluded {
			iso.suspects = standing
			return false, iso.tooMany()
		}
	}
	all := len(standing) == len(iso.suspects)
	iso.suspects = standing
	return all, nil
}

func (iso *isolation) tooMany() standin.Verdict {
	return standin.Verdict(fmt.Sprintf("more records fail the pattern than the limit of %d", iso.task.Limits.Excluded))
}

const errValidRecords standin.Verdict = "nothing is wrong with some of the records that fail it, so the mistake is likely to be the " +
	"pattern's"

func (iso *isolation) addExcluded(outcome *Result) error {
	if len(iso.suspects) == 0 {
		return nil
	}
	if len(iso.suspects)+len(outcome.Excluded) > iso.task.Limits.Excluded {
		return iso.tooMany()
	}
	if err := iso.checkFiltersHold(); err != nil {
		return err
	}
	if slices.ContainsFunc(iso.suspects, func(s suspect) bool { return !s.invalid }) {
		spared, err := iso.sparesAny()
		if err != nil {
			return err
		}
		if !spared {
			return standin.Verdict("the pattern fails on every record")
		}
	}
	records, amounts, err := iso.describeSuspects(iso.suspects)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(records, func(r findings.ExcludedRecord) bool { return r.Valid && !iso.task.Decided.Allows(r) }) {
		return errValidRecords
	}
	outcome.Excluded = append(records, outcome.Excluded...)
	outcome.Amounts = amounts
	for _, s := range iso.suspects {
		outcome.Skipped = append(outcome.Skipped, s.ID)
	}
	return nil
}

// Refuse fails the run, and names the records that were found on the way.
func (iso *isolation) Refuse(reason standin.Verdict) error {
	failure := iso.task.Failure
	if failure == nil && len(iso.task.Allow) > 0 {
		failure = findings.Errorf("the pattern cannot run on the views that give it the columns that were allowed")
	}
	if failure == nil {
		failure = findings.Errorf("the pattern takes only valid records, and its tables have some that break a rejecting edit")
	}
	failure.Hint = strings.TrimSpace(failure.Hint + " No record was excluded: " + string(reason) + ".")
	var named []suspect
	for _, s := range iso.suspects[:min(len(iso.suspects), iso.task.Limits.Excluded)] {
		s.cause = cmp.Or(s.cause, failure)
		named = append(named, s)
	}
	if len(named) == 0 {
		return failure
	}
	records, amounts, err := iso.describeSuspects(named)
	if err != nil {
		return err
	}
	failure.Records = records
	failure.Amounts = amounts
	failure.CanLeaveOut = reason == errValidRecords
	return failure
}

// checkFiltersHold refuses a pattern that reads round a stand-in, as through a name
// that it assembles. Its result would include a record that it claims to leave out.
func (iso *isolation) checkFiltersHold() error {
	var tables []string
	for _, s := range iso.suspects {
		tables = append(tables, s.Table.Name)
	}
	return iso.CheckNotBypassed(tables, func() error {
		_, err := iso.probe(iso.nothing(), len(iso.Statements))
		return err
	})
}

// sparesAny reports whether a record is left in any table that has suspects.
func (iso *isolation) sparesAny() (bool, error) {
	var tests []string
	for _, s := range iso.suspects {
		tests = append(tests, "EXISTS (SELECT FROM "+standin.Name(s.Table.Name)+")")
	}
	iso.QueueRewind(iso.everything().SQL())
	spared, err := session.QueryJSON[bool](iso.Conn, "SELECT to_json("+strings.Join(slices.Compact(tests), " OR ")+")")
	return err == nil && spared[0], err
}
