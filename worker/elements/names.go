package elements

import (
	"fmt"
	"regexp"
	"slices"
)

// maxNameBytes is where Postgres silently cuts a name.
const maxNameBytes = 63

var sqlName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// CheckName accepts what can name a table or a column as it is.
func CheckName(name string) error {
	switch {
	case !sqlName.MatchString(name):
		return fmt.Errorf("%q is not a name: use lower-case letters, digits and _, starting with a letter", name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%q has %d characters, and Postgres allows a name %d", name, len(name), maxNameBytes)
	}
	return nil
}

var (
	// PeriodColumns open every delivered table.
	PeriodColumns = []string{"period", "period_start", "period_end"}
	systemColumns = []string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}
)

// CheckColumnName is [CheckName] for a column, which cannot have a name that every delivered table has already.
func CheckColumnName(name string, alsoTaken ...string) error {
	if slices.Contains(slices.Concat(PeriodColumns, systemColumns, alsoTaken), name) {
		return fmt.Errorf("the name %q is reserved", name)
	}
	return CheckName(name)
}
