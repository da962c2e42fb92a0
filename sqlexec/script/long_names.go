package script

import (
	"fmt"
	"strings"
)

// maxNameBytes is where Postgres cuts a name. It says so only in a notice, which nobody sees.
const maxNameBytes = 63

// longNames has each of a pattern's long names under what Postgres keeps of it.
type longNames map[string]string

// add refuses a statement with a name that Postgres would take for another.
func (seen longNames) add(d *draft) error {
	// Cutting drops the whole of a character, which has up to four bytes.
	const shortestKept = maxNameBytes - 3
	for _, t := range d.code(d.Text) {
		if len(t.text) < shortestKept || !t.isName() {
			continue
		}
		name := t.name()
		kept := strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
		if other, taken := seen[kept]; taken && other != name {
			place := d.Place
			place.Line += strings.Count(d.Text[:t.start], "\n")
			reason := fmt.Sprintf("%.100q and %.100q are one name to Postgres, which keeps %d bytes", other, name, maxNameBytes)
			return &StatementError{Place: place, Reason: reason, Hint: "Shorten one of them."}
		}
		seen[kept] = name
	}
	return nil
}
