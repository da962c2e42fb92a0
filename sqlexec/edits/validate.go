package edits

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The limits of a definition. Every load and every call on a table pays for its edits.
const (
	maxEdits        = 200
	maxCheckBytes   = 64 << 10
	maxWordingBytes = 500
)

var idForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Validate checks a definition as a person wrote it, without its table.
func (t Table) Validate() error {
	if err := t.validateParts(); err != nil {
		return err
	}
	if len(t.Edits) > maxEdits {
		return fmt.Errorf("it has %d edits, and the limit is %d", len(t.Edits), maxEdits)
	}
	taken := map[string]bool{}
	for i, edit := range t.Edits {
		if !idForm.MatchString(edit.ID) {
			return fmt.Errorf("edit %d needs an id of up to 64 letters, digits, dots, hyphens and underscores", i+1)
		}
		if taken[edit.ID] {
			return fmt.Errorf("the table has another edit with the id %s", edit.ID)
		}
		taken[edit.ID] = true
		if err := edit.validate(); err != nil {
			return fmt.Errorf("edit %s %w", edit.ID, err)
		}
	}
	if slices.ContainsFunc(t.Expressions(), isUnfitSQL) {
		return fmt.Errorf("an SQL expression is over %d KiB, or holds a NUL", maxCheckBytes>>10)
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func isUnfitSQL(e Expression) bool {
	return len(e.SQL) > maxCheckBytes || strings.ContainsRune(e.SQL, 0)
}

func (t Table) validateParts() error {
	needsPeriod := t.Losses != nil || t.Events != nil || t.Totals != nil
	switch {
	case needsPeriod && t.Period == "":
		return errors.New("losses, events and totals need a period")
	case t.Losses != nil && t.Events != nil:
		return errors.New("a table has losses or events, and not both")
	case t.Losses != nil && (len(t.Losses.Claim) == 0 || isBlank(t.Losses.Reserve)):
		return errors.New("losses needs company, state, claim, reserve and amount")
	case t.Events != nil && (len(t.Events.Claim) == 0 || isBlank(t.Events.Close)):
		return errors.New("events needs company, claim and close")
	case t.Totals != nil && (t.Totals.Line == "" || isBlank(t.Totals.WrittenPremium+t.Totals.PaidLoss+t.Totals.OutstandingLoss)):
		return errors.New("totals needs line, company, state, and one of written_premium, paid_loss and outstanding_loss")
	case t.NoSubject && len(t.Subject) > 0:
		return errors.New("a table has subject or no_subject, and not both")
	case t.SubjectFrom == nil:
		return nil
	case len(t.Subject) == 0 || t.SubjectFrom.Where != "":
		return errors.New("subject_from needs a subject, and takes no where")
	}
	if err := t.SubjectFrom.validate(); err != nil {
		return fmt.Errorf("subject_from %w", err)
	}
	return nil
}

func (e Edit) validate() error {
	switch {
	case e.Severity != Reject && e.Severity != Warn:
		return fmt.Errorf("needs the severity %s or %s", Reject, Warn)
	case isBlank(e.Wording) || len(e.Wording) > maxWordingBytes || strings.ContainsRune(e.Wording, 0):
		return fmt.Errorf("needs a wording of up to %d bytes, which says what is wrong with a record that breaks it", maxWordingBytes)
	case e.Link() == nil && isBlank(e.Check):
		return errors.New("needs a check: an SQL condition that a sound record meets")
	case e.Link() == nil:
		return nil
	case e.Check != "" || e.Needs != nil && e.Forbids != nil:
		return errors.New("takes only one of check, needs and forbids")
	}
	return e.Link().validate()
}

func (l Link) validate() error {
	names := strings.Join(slices.Concat([]string{l.Table}, l.Match, l.To), "")
	switch {
	case l.Table == "" || len(l.Match) == 0 || strings.ContainsRune(names, 0):
		return errors.New("needs the table to look in, and the columns to match")
	case len(l.To) > 0 && len(l.To) != len(l.Match):
		return errors.New("needs as many columns in `to` as in `match`")
	}
	return nil
}

// ValidateAddition checks a carrier's own definition against what a pack says of the same table.
func (t Table) ValidateAddition(packed Table) error {
	if packed.Pack != "" && t.describesTable() {
		return fmt.Errorf("the pack %s defines it, so only edits can be added", packed.Pack)
	}
	for _, edit := range t.Edits {
		if slices.ContainsFunc(packed.Edits, func(other Edit) bool { return other.ID == edit.ID }) {
			return fmt.Errorf("the table has another edit with the id %s", edit.ID)
		}
	}
	return nil
}

// IsEmpty reports a definition that says nothing about its table.
func (t Table) IsEmpty() bool { return len(t.Edits) == 0 && !t.describesTable() }

func (t Table) describesTable() bool {
	return t.Period != "" || len(t.Amounts) > 0 || t.Losses != nil || t.Events != nil || t.Totals != nil
}

// ColumnKind is as much of a column's type as a definition depends on.
type ColumnKind string

// The kinds of column.
const (
	DateColumn   ColumnKind = "date"
	NumberColumn ColumnKind = "number"
	OtherColumn  ColumnKind = "other"
)

// ValidateColumns checks the columns that a definition names against those that its table has.
func (t Table) ValidateColumns(columns map[string]ColumnKind) error {
	if t.Period != "" && columns[t.Period] != DateColumn {
		return fmt.Errorf("period is %q, and the table has no date or timestamp column of that name", t.Period)
	}
	amounts := slices.Clone(t.Amounts)
	others := slices.Clone(t.Subject)
	if t.SubjectFrom != nil {
		others = slices.Clone(t.SubjectFrom.Match)
	}
	if t.Losses != nil {
		amounts = append(amounts, t.Losses.Amount)
		others = slices.Concat(others, []string{t.Losses.Company, t.Losses.State}, t.Losses.Claim)
	}
	if t.Events != nil {
		others = slices.Concat(others, []string{t.Events.Company}, t.Events.Claim)
	}
	if t.Totals != nil {
		others = append(others, t.Totals.Company, t.Totals.State)
	}
	for _, name := range amounts {
		if columns[name] != NumberColumn {
			return fmt.Errorf("the amount %q is no numeric column of the table", name)
		}
	}
	for _, name := range others {
		if columns[name] == "" {
			return fmt.Errorf("the definition names %q, which is no column of the table", name)
		}
	}
	return nil
}

// Expression is a piece of SQL in a definition.
type Expression struct {
	// About says where it is, for an error.
	About string
	SQL   string
}

// Expressions lists all the SQL of a definition.
func (t Table) Expressions() []Expression {
	var all []Expression
	for _, edit := range t.Edits {
		sql := edit.Check
		if link := edit.Link(); link != nil {
			sql = link.Where
		}
		all = append(all, Expression{"edit " + edit.ID, sql})
	}
	if t.Losses != nil {
		all = append(all, Expression{"losses", t.Losses.Reserve})
	}
	if t.Events != nil {
		all = append(all, Expression{"events", t.Events.Close})
	}
	if t.Totals != nil {
		for _, sql := range []string{t.Totals.WrittenPremium, t.Totals.PaidLoss, t.Totals.OutstandingLoss} {
			all = append(all, Expression{"totals", sql})
		}
	}
	return slices.DeleteFunc(all, func(e Expression) bool { return e.SQL == "" })
}
