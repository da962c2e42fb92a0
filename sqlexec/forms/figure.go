package forms

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// A figure is one value on its way into a form, spelled as Postgres prints its type. Its text is nil for null.
type figure struct {
	kind figureKind
	text []byte
}

type figureKind uint8

const (
	textFigure figureKind = iota
	numberFigure
	// moneyFigure has a currency sign and commas.
	moneyFigure
	booleanFigure
	// dateFigure is a date or a timestamp.
	dateFigure
)

// kindOf takes a type as format_type names it, or a parameter's.
func kindOf(postgresType string) figureKind {
	if strings.HasSuffix(postgresType, "[]") {
		return textFigure
	}
	switch name, _, _ := strings.Cut(postgresType, "("); name {
	case "smallint", "integer", "bigint", "numeric", "real", "double precision":
		return numberFigure
	case "money":
		return moneyFigure
	case "boolean":
		return booleanFigure
	case "date", "timestamp", "timestamp with time zone", "timestamp without time zone":
		return dateFigure
	}
	return textFigure
}

func (k figureKind) isNumber() bool { return k == numberFigure || k == moneyFigure }

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// literal reads a value that a form itself spells. In quotes it is text, and so is a code such as 007.
func literal(node *yaml.Node) (figure, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.IsZero() {
		return figure{}, nil
	}
	if node.Kind != yaml.ScalarNode {
		return figure{}, errors.New("a value is one number, date or text")
	}
	value := figure{text: []byte(node.Value)}
	_, isDate := value.moment()
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return figure{}, nil
	case tag == "!!bool":
		value.kind = booleanFigure
	case tag == "!!timestamp" && isDate:
		value.kind = dateFigure
	case tag != "!!str" && plainNumber.Match(value.text):
		value.kind = numberFigure
	}
	return value, nil
}

// numberParser has no options that could be wrong.
var numberParser, _ = pgvalue.NewParser("numeric", pgvalue.ValueOptions{Decimal: pgvalue.DecimalPoint})

var errNotFinite = errors.New("is not a finite number")

// digits spells a number with only a minus, digits and a point. It may return the figure's own text.
func (f figure) digits() ([]byte, error) {
	if isPlainNumber(f.text) {
		return f.text, nil
	}
	digits, null, err := numberParser.Append(nil, pgvalue.Field{Text: f.text, Kind: pgvalue.Native})
	if err != nil || null {
		return nil, errNotFinite
	}
	return digits, nil
}

// isPlainNumber is plainNumber without the cost of a regular expression.
func isPlainNumber(text []byte) bool {
	whole, fraction, hasPoint := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return chars.IsDigits(whole) && (len(whole) == 1 || whole[0] != '0') && (!hasPoint || chars.IsDigits(fraction))
}

func (f figure) isTrue() bool { return len(f.text) > 0 && (f.text[0] == 't' || f.text[0] == 'T') }

var momentLayouts = []string{
	time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339, time.DateTime + "Z07", time.DateTime + "Z07:00",
}

// moment reads a date or a timestamp, in UTC. It is not ok for infinity, or a year outside 1 to 9999.
func (f figure) moment() (_ time.Time, ok bool) {
	for _, layout := range momentLayouts {
		if moment, err := time.Parse(layout, string(f.text)); err == nil {
			return moment.UTC(), true
		}
	}
	return time.Time{}, false
}
