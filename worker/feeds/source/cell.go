package source

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// cell turns what a driver gives for one column into a field.
type cell struct {
	// typeName is the database's, in upper case.
	typeName      string
	kind          tabular.FieldKind
	binary, zoned bool

	field  tabular.Field
	buffer []byte
}

var (
	textTypes   = regexp.MustCompile(`CHAR|TEXT|CLOB|ENUM|^SET$|^LONG$`)
	binaryTypes = regexp.MustCompile(`BINARY|BLOB|RAW|IMAGE`)
	zonedTypes  = regexp.MustCompile(`OFFSET|TZ`)
)

func newCell(typeName string) cell {
	typeName = strings.ToUpper(typeName)
	c := cell{typeName: typeName, kind: tabular.Native, binary: binaryTypes.MatchString(typeName), zoned: zonedTypes.MatchString(typeName), buffer: []byte{}}
	if textTypes.MatchString(typeName) {
		c.kind = tabular.Typed
	}
	return c
}

// Scan takes the types of [driver.Value]. Drivers give decimals as text, so none passes through a float.
func (c *cell) Scan(value any) error {
	text := c.buffer[:0]
	switch v := value.(type) {
	case nil:
		c.field = tabular.Field{}
		return nil
	case []byte:
		text = c.appendBytes(text, v)
	case string:
		text = append(text, v...)
	case int64:
		text = strconv.AppendInt(text, v, 10)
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
		text = fmt.Append(text, v)
	}
	c.buffer, c.field = text, tabular.Field{Text: text, Kind: c.kind}
	return nil
}

func (c *cell) appendBytes(dst, value []byte) []byte {
	var id mssql.UniqueIdentifier
	switch {
	case c.binary:
		return hex.AppendEncode(append(dst, `\x`...), value)
	case c.typeName == "BIT":
		return new(big.Int).SetBytes(value).Append(dst, 10)
	case c.typeName == "UNIQUEIDENTIFIER" && id.Scan(value) == nil:
		return append(dst, id.String()...)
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
