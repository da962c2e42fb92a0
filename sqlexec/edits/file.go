package edits

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// The limits of a file. Every load and every call on a table pays for its edits.
const (
	maxTables       = 200
	maxEdits        = 200
	maxCheckBytes   = 64 << 10
	maxWordingBytes = 500
)

var idForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Parse reads a carrier's file of definitions. Whether they fit their tables is for the database to say.
func Parse(text string) ([]Table, error) {
	var file struct {
		Tables []Table `yaml:"tables"`
	}
	if err := yamlfile.Decode(text, &file); err != nil {
		return nil, err
	}
	if len(file.Tables) == 0 || len(file.Tables) > maxTables {
		return nil, fmt.Errorf("the file must list from 1 to %d tables under `tables`", maxTables)
	}
	seen := map[string]bool{}
	for i, table := range file.Tables {
		if table.Name == "" || strings.ContainsRune(table.Name, 0) {
			return nil, fmt.Errorf("entry %d of tables needs a `table`", i+1)
		}
		if seen[table.Name] {
			return nil, fmt.Errorf("%s is listed twice: give all its edits together", table.Name)
		}
		seen[table.Name] = true
		if err := table.validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", table.Name, err)
		}
	}
	return file.Tables, nil
}

// IsEmpty reports a definition that says nothing about its table.
func (t Table) IsEmpty() bool {
	return len(t.Edits) == 0 && t.Period == "" && len(t.Amounts) == 0 && t.Losses == nil
}

func (t Table) validate() error {
	shipped := ShippedFor(t.Name)
	switch {
	case !shipped.IsEmpty() && (t.Period != "" || t.Amounts != nil || t.Losses != nil):
		return errors.New("its period, amounts and losses come with datacall, so only edits can be added")
	case t.Losses != nil && t.Period == "":
		return errors.New("losses needs a period")
	case t.Losses != nil && (len(t.Losses.Claim) == 0 || strings.TrimSpace(t.Losses.Reserve) == ""):
		return errors.New("losses needs company, state, claim, reserve and amount")
	case len(t.Edits) > maxEdits:
		return fmt.Errorf("it has %d edits, and the limit is %d", len(t.Edits), maxEdits)
	}
	taken := map[string]bool{}
	for _, edit := range shipped.Edits {
		taken[edit.ID] = true
	}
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
	return nil
}

func (e Edit) validate() error {
	switch {
	case e.Severity != Reject && e.Severity != Warn:
		return fmt.Errorf("needs the severity %s or %s", Reject, Warn)
	case strings.TrimSpace(e.Wording) == "" || len(e.Wording) > maxWordingBytes:
		return fmt.Errorf("needs a wording of up to %d bytes, which says what is wrong with a record that breaks it", maxWordingBytes)
	case strings.TrimSpace(e.Check) == "" || len(e.Check) > maxCheckBytes:
		return fmt.Errorf("needs a check of up to %d KiB: an SQL condition that a sound record meets", maxCheckBytes>>10)
	case strings.ContainsRune(e.Wording+e.Check, 0):
		return errors.New("holds a NUL")
	}
	return nil
}
