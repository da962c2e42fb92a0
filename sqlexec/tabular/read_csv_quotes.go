package tabular

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

const ifQuotesAreText = "; if quotes are only text in this file, set quotes to none"

// joinedLines is what is known of a row whose quotes run over a line end.
type joinedLines struct {
	// firstWidth is the number of fields that its first line would have if quotes were text.
	firstWidth int
	// suspect marks quotes that may be text.
	suspect bool
}

func (c *csvRows) widthWithoutQuotes() int { return bytes.Count(c.line, []byte{c.delimiter}) + 1 }

// noteJoin decides whether the quotes of a field that spans lines may be only text. Programs that write commas or
// semicolons follow RFC 4180, so there the only suspects are ditto marks: quotes that are each a whole field.
// Programs that write other delimiters often do not quote at all, so there every such quote is suspect.
func (c *csvRows) noteJoin(field []byte) {
	ends := string([]byte{c.delimiter, '\r', '\n'})
	dittos := bytes.ContainsAny(field[:1], ends) && bytes.ContainsAny(field[len(field)-1:], ends)
	c.joined.suspect = c.joined.suspect || dittos || c.delimiter != ',' && c.delimiter != ';'
}

// checkJoin refuses to make one row of lines that each have the fields of a whole row.
func (c *csvRows) checkJoin() error {
	width := c.joined.firstWidth
	if !c.joined.suspect || c.quotes != "" || width < 2 || width != c.widthWithoutQuotes() {
		return nil
	}
	if width != c.width && width != len(c.spans) {
		return nil
	}
	return &badinput.AmbiguousError{
		Reason:  fmt.Sprintf("quotes join lines %d to %d, which may each be a record", c.row.Line, c.lines.number),
		Setting: "quotes", Choices: "none if quotes are only text, or double if they enclose fields",
	}
}

// textFormula is how exports keep a spreadsheet from dropping a code's zeros.
var textFormula = regexp.MustCompile(`^="[^"]*"$`)

// withoutTextFormula turns ="02035" into 02035. In a quoted field that could be someone's own text, so there it is
// unwrapped only if it starts with a digit.
func withoutTextFormula(text []byte, quoted bool) []byte {
	if !textFormula.Match(text) || quoted && !chars.IsDigit(text[2]) {
		return text
	}
	return pgvalue.BareText(text[2:len(text)-1], true)
}
