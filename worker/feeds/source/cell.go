package source

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// cell turns what a driver gives for one column into a field.
type cell struct {
	// typeName is the database's, in upper case.
	typeName string
	kind     pgvalue.FieldKind
	// readable marks a type whose bytes are text, and padded one that fills its length with spaces.
	binary, readable, padded, zoned bool
	// offset is that of a timestamp which comes as text without one.
	offset string

	field  pgvalue.Field
	buffer []byte
}

var (
	textTypes   = regexp.MustCompile(`CHAR|TEXT|CLOB|ENUM|^SET$|^LONG$`)
	binaryTypes = regexp.MustCompile(`BINARY|BLOB|RAW|IMAGE`)
	zonedTypes  = regexp.MustCompile(`OFFSET|TZ`)
	// spelledTypes are those besides text that drivers give as the bytes of their text.
	spelledTypes = regexp.MustCompile(`^(DECIMAL|(SMALL)?MONEY|(UNSIGNED )?BIGINT|DATE|TIME|DATETIME|TIMESTAMP|JSON|XML)$`)
)

func newCell(typeName string) cell {
	typeName = strings.ToUpper(typeName)
	c := cell{
		typeName: typeName,
		kind:     pgvalue.Native,
		binary:   binaryTypes.MatchString(typeName),
		readable: spelledTypes.MatchString(typeName),
		padded:   typeName == "CHAR" || typeName == "NCHAR",
		zoned:    zonedTypes.MatchString(typeName),
		buffer:   []byte{},
	}
	if textTypes.MatchString(typeName) {
		c.kind, c.readable = pgvalue.Typed, true
	}
	return c
}

// Scan takes the types of [driver.Value]. Drivers give decimals as text, so none passes through a float.
// A value that only its database can spell, such as a hierarchyid, is [pgvalue.Opaque].
func (c *cell) Scan(value any) error {
	text, kind := c.buffer[:0], c.kind
	switch v := value.(type) {
	case nil:
		c.field = pgvalue.Field{}
		return nil
	case []byte:
		text, kind = c.appendBytes(text, v)
	case string:
		text = c.appendString(text, v)
	case int64:
		text = strconv.AppendInt(text, v, 10)
	case uint64:
		text = strconv.AppendUint(text, v, 10)
	case bool:
		text = strconv.AppendBool(text, v)
	case float32:
		text = strconv.AppendFloat(text, float64(v), 'f', -1, 32)
	case float64:
		bits := 64
		if c.typeName == "REAL" {
			bits = 32
		}
		text = strconv.AppendFloat(text, v, 'f', -1, bits)
	case time.Time:
		text = v.AppendFormat(text, c.layout(v))
	default:
		text, kind = append(text, c.typeName...), pgvalue.Opaque
	}
	if c.padded {
		text = withoutPadding(text)
	}
	c.buffer, c.field = text, pgvalue.Field{Text: text, Kind: kind}
	return nil
}

// withoutPadding keeps null and empty text apart, which bytes.TrimRight does not.
func withoutPadding(text []byte) []byte { return text[:len(bytes.TrimRight(text, " "))] }

func (c *cell) appendBytes(dst, value []byte) ([]byte, pgvalue.FieldKind) {
	var id mssql.UniqueIdentifier
	switch {
	case c.offset != "" && !bytes.HasPrefix(value, []byte("0000")):
		return append(append(dst, value...), c.offset...), c.kind
	case c.readable, c.typeName == "SQL_VARIANT" && variantDecimal.Match(value):
		return append(dst, value...), c.kind
	case c.typeName == "BIT":
		return new(big.Int).SetBytes(value).Append(dst, 10), c.kind
	case c.typeName == "UNIQUEIDENTIFIER" && id.Scan(value) == nil:
		return append(dst, id.String()...), c.kind
	}
	dst = hex.AppendEncode(append(dst, `\x`...), value)
	if c.binary {
		return dst, c.kind
	}
	return dst, pgvalue.Opaque
}

// variantDecimal tells a sql_variant's decimal from its other kinds that come as bytes.
var variantDecimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// appendString repeats the sign of an Oracle interval, which is that of its time as well as of its days.
func (c *cell) appendString(dst []byte, value string) []byte {
	if strings.HasPrefix(c.typeName, "INTERVALDS") && strings.HasPrefix(value, "-") {
		value = strings.Replace(value, " ", " -", 1)
	}
	return append(dst, value...)
}

// layout shows a zone only for a type that has one: for the others the driver has made one up.
func (c *cell) layout(t time.Time) string {
	const clock = "15:04:05.999999999"
	switch hour, minute, second := t.Clock(); {
	case c.zoned:
		return time.DateOnly + " " + clock + "Z07:00"
	case c.typeName == "TIME":
		return clock
	case c.typeName == "DATE" && hour+minute+second == 0:
		return time.DateOnly
	}
	return time.DateOnly + " " + clock
}
