package elements

import (
	"fmt"
	"regexp"
	"slices"
)

// maxNameBytes is where Postgres silently cuts a name.
const maxNameBytes = 63

var sqlName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// checkName accepts what can name a table or a column as it is.
func checkName(name string) error {
	switch {
	case !sqlName.MatchString(name):
		return fmt.Errorf("%q is not a name: use lower-case letters, digits and _, starting with a letter", name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%q has %d characters, and Postgres allows a name %d", name, len(name), maxNameBytes)
	}
	return nil
}

var (
	// periodColumns open every delivered table.
	periodColumns = []string{"period", "period_start", "period_end"}
	systemColumns = []string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}
)

func checkColumnName(name string, alsoTaken ...string) error {
	if slices.Contains(slices.Concat(periodColumns, systemColumns, alsoTaken), name) {
		return fmt.Errorf("the name %q is reserved", name)
	}
	return checkName(name)
}
