package findings

import (
	"fmt"
	"strings"
)

// Gap is months in which a table has no record of one book of business, although it had many each month before.
type Gap struct {
	Table string `json:"table"`
	// Company, State and Line are empty where the table does not tell them apart.
	Company string `json:"company,omitempty"`
	State   string `json:"state,omitempty"`
	Line    string `json:"line,omitempty"`
	First   string `json:"first"`
	Last    string `json:"last"`
}

func (g Gap) String() string {
	var text strings.Builder
	text.WriteString(g.Table + " has no record")
	for _, part := range [][2]string{{" of company %.64q", g.Company}, {" in %.64q", g.State}, {" of the line %.64q", g.Line}} {
		if part[1] != "" {
			fmt.Fprintf(&text, part[0], part[1])
		}
	}
	if g.First == g.Last {
		return text.String() + " for " + g.First
	}
	return text.String() + " from " + g.First + " to " + g.Last
}

// GapAdvice says what to do about a [Gap].
const GapAdvice = "Load those records, or record with `datacall periods nil` that there are none"
