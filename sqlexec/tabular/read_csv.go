package tabular

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"regexp"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
)

// maxRowFields allows for a sheet's every empty column, saved as a trailing comma.
const maxRowFields = xlsx.MaxColumns + 1

// csvRows splits delimited text into rows. As in Postgres, an empty field is
// null unless it is quoted. A quote has meaning only at the start of a field,
// so a stray one cannot join two fields.
type csvRows struct {
	lines      *lineReader
	delimiter  byte
	keepSpaces bool
	quotes     Quotes
	// keepFormulas leaves ="02035" as it is. It is for a rejects file, whose fields were unwrapped when first read.
	keepFormulas bool

	row Record
	// width is the number of fields in the last row.
	width int
	// unquoted holds the fields of a row that has quotes, which end at spans.
	unquoted []byte
	spans    []csvSpan
	// line is the last that was read of a row that has quotes.
	line   []byte
	joined joinedLines
}

type csvSpan struct {
	end    int
	quoted bool
}

// sepLine is the first line with which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`(?i)^"?sep=([[:punct:]\t])"?[,;\t]*[\r\n]`)

func openCSV(lines *lineReader, wanted *wanted, options ReadOptions) (table, error) {
	rows, err := newCSVRows(lines, wanted, options)
	if err != nil {
		return table{}, err
	}
	grid, err := newGrid(rows, wanted, options)
	if err != nil {
		return table{}, err
	}
	grid.fixWidth()
	return table{columns: grid.columns, records: grid, corrections: grid.listsRejects}, nil
}

func newCSVRows(lines *lineReader, wanted *wanted, options ReadOptions) (*csvRows, error) {
	rows := &csvRows{lines: lines, keepSpaces: options.KeepSpaces, quotes: options.Quotes}
	if declared := sepLine.FindSubmatch(lines.head); declared != nil {
		rows.delimiter = declared[1][0]
		_, err := lines.next()
		return rows, err
	}
	if delimiter := options.delimiter(); delimiter != "" {
		rows.delimiter = delimiter[0]
	} else {
		rows.delimiter = findDelimiter(lines, wanted, options)
	}
	return rows, nil
}

// findDelimiter picks the delimiter that gives the best header, and of two as good the earlier.
func findDelimiter(lines *lineReader, wanted *wanted, options ReadOptions) byte {
	best := byte(',')
	var bestScore, bestRow int
	for _, delimiter := range []byte(",;\t|") {
		tried := &csvRows{lines: lines.headOnly(), delimiter: delimiter, quotes: options.Quotes}
		rows := newPreview(skipTo(tried, options.HeaderRow), headerSearchRows).held
		var row, score int
		switch {
		case len(rows) == 0:
		case len(options.Columns) == 0:
			row, score = wanted.findHeader(rows)
		case len(rows[0].Fields) >= len(options.Columns):
			score = 1
		}
		if score > bestScore || score == bestScore && row < bestRow {
			best = delimiter
			bestScore, bestRow = score, row
		}
	}
	return best
}

func (c *csvRows) next() (*Record, error) {
	for {
		line, err := c.lines.next()
		if err != nil {
			return nil, err
		}
		c.row.restart(c.lines.number)
		c.row.Problem, err = c.lines.checkText(line, false)
		if err != nil {
			return nil, err
		}
		if bytes.IndexByte(line, '"') < 0 || c.quotes == NoQuotes {
			c.splitPlain(line)
		} else if err := c.splitQuoted(line); err != nil {
			return nil, err
		}
		if len(c.row.Fields) > maxRowFields {
			return nil, &badinput.FileError{Line: c.row.Line, Err: errManyColumns}
		}
		if firstText(c.row.Fields) != nil {
			c.width = len(c.row.Fields)
			return &c.row, nil
		}
	}
}

func (c *csvRows) splitPlain(line []byte) {
	text, terminated := cutLineEnd(line)
	fields := c.row.Fields
	start := 0
	keepSpaces := c.keepSpaces
	for at := 0; at < len(text) && len(fields) <= maxRowFields; at += chars.WordBytes {
		for found := chars.MatchesIn(text[at:], c.delimiter); found != 0; found &= found - 1 {
			end := at + bits.TrailingZeros64(found)/8
			fields = append(fields, pgvalue.Field{Text: pgvalue.BareText(text[start:end:end], keepSpaces)})
			start = end + 1
		}
	}
	c.row.Fields = append(fields, pgvalue.Field{Text: pgvalue.BareText(text[start:], keepSpaces)})
	c.row.unterminated = !terminated
}

func (c *csvRows) splitQuoted(line []byte) error {
	// Never nil, so that an empty quoted field is not null.
	c.unquoted, c.spans = c.unquoted[:0], c.spans[:0]
	if c.unquoted == nil {
		c.unquoted = []byte{}
	}
	c.line, c.joined = line, joinedLines{}
	for rest, more := line, true; more && len(c.spans) <= maxRowFields; {
		opened, quoted := bytes.CutPrefix(c.skipSpaces(rest), []byte(`"`))
		if quoted {
			start, firstLine := len(c.unquoted), c.lines.number
			closed, err := c.readQuoted(opened)
			if err != nil {
				return err
			}
			if c.lines.number > firstLine {
				c.noteJoin(c.unquoted[start:])
			}
			rest = c.skipSpaces(closed)
		}
		var bare []byte
		if end := bytes.IndexByte(rest, c.delimiter); end >= 0 {
			bare, rest = rest[:end], rest[end+1:]
		} else {
			var terminated bool
			bare, terminated = cutLineEnd(rest)
			c.row.unterminated, more = !terminated, false
		}
		if quoted && len(bare) > 0 {
			return c.rejectQuoting(line)
		}
		c.unquoted = append(c.unquoted, bare...)
		c.spans = append(c.spans, csvSpan{len(c.unquoted), quoted})
		if len(c.unquoted)+len(c.spans) > badinput.MaxRecordBytes {
			return &badinput.FileError{Line: c.row.Line, Err: badinput.ErrLongRecord}
		}
	}
	if err := c.checkJoin(); err != nil {
		return err
	}
	start := 0
	c.row.allQuoted = true
	for _, span := range c.spans {
		text := c.unquoted[start:span.end:span.end]
		if !span.quoted {
			text = pgvalue.BareText(text, c.keepSpaces)
			c.row.allQuoted = c.row.allQuoted && text == nil
		}
		if len(text) > 0 && text[0] == '=' && !c.keepFormulas {
			text = withoutTextFormula(text, span.quoted)
		}
		c.row.Fields, start = append(c.row.Fields, pgvalue.Field{Text: text}), span.end
	}
	return nil
}

func (c *csvRows) skipSpaces(text []byte) []byte {
	for c.delimiter != ' ' && len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

// readQuoted takes a quoted field's text, over as many lines as it has, and
// returns what follows the closing quote.
func (c *csvRows) readQuoted(rest []byte) ([]byte, error) {
	for {
		text, after, found := bytes.Cut(rest, []byte(`"`))
		c.unquoted = append(c.unquoted, text...)
		switch {
		case !found:
			var err error
			rest, err = c.continueField()
			if err != nil {
				return nil, err
			}
		case len(after) > 0 && after[0] == '"':
			c.unquoted, rest = append(c.unquoted, '"'), after[1:]
		default:
			return after, nil
		}
	}
}

func (c *csvRows) continueField() ([]byte, error) {
	if len(c.unquoted) > badinput.MaxRecordBytes {
		return nil, badinput.Filef(c.row.Line, "a quote is not closed, or %w%s", badinput.ErrLongRecord, ifQuotesAreText)
	}
	if c.joined.firstWidth == 0 {
		c.joined.firstWidth = c.widthWithoutQuotes()
	}
	line, err := c.lines.next()
	c.line = line
	if errors.Is(err, io.EOF) {
		return nil, badinput.Filef(c.row.Line, "a quote is not closed, or %w%s", badinput.ErrCutOff, ifQuotesAreText)
	}
	if err == nil && c.row.Problem == "" {
		c.row.Problem, err = c.lines.checkText(line, false)
	}
	return line, err
}

// rejectQuoting rejects a row with text after a closing quote. If the row has
// taken in further lines, nothing tells where the next record starts.
func (c *csvRows) rejectQuoting(line []byte) error {
	if c.lines.number > c.row.Line {
		return badinput.Filef(c.row.Line, "a quote is not closed properly: the next is on line %d, in the middle of a field%s",
			c.lines.number, ifQuotesAreText)
	}
	text, _ := cutLineEnd(line)
	c.row.rejectLine(text, `has text after a closing quote: a quote within a quoted field is written ""`+ifQuotesAreText)
	return nil
}
