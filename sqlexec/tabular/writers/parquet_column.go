package writers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/datacall/datacall/messages"
)

// parquetKind is what a column is stored as.
type parquetKind int

const (
	asText parquetKind = iota
	asBoolean
	asInt32
	asInt64
	asDouble
	asDecimal
	asDate
	asLocalTime
	asInstant
)

// The most digits of a decimal that is stored in 32, 64 and 128 bits. Few readers take more.
const (
	digits32  = 9
	digits64  = 18
	digits128 = 38
)

// parquetColumn finds a column's type, and converts its values. It falls back to text
// if it sees a value that its type could not hold exactly, such as NaN or infinity.
type parquetColumn struct {
	messages.Column
	kind parquetKind
	// whole and scale are the most digits before and after the point, as declared or seen.
	whole, scale int
	precision    int
}

func newParquetColumn(column messages.Column) *parquetColumn {
	c := &parquetColumn{Column: column}
	switch {
	case c.Type == "boolean":
		c.kind = asBoolean
	case c.Type == "smallint" || c.Type == "integer":
		c.kind = asInt32
	case c.Type == "bigint":
		c.kind = asInt64
	case c.IsExact():
		c.kind = asDecimal
		_, _ = fmt.Sscanf(c.Type, "numeric(%d,%d)", &c.precision, &c.scale) // Without them, the values decide.
		c.whole = c.precision - c.scale
		c.scale = max(c.scale, 0)
	case c.IsNumber():
		c.kind = asDouble
	case c.Type == "date":
		c.kind = asDate
	case isTimestamp(column) && strings.HasSuffix(c.Type, "without time zone"):
		c.kind = asLocalTime
	case isTimestamp(column):
		c.kind = asInstant
	}
	return c
}

func (c *parquetColumn) see(value []byte) {
	if c.kind == asText || value == nil {
		return
	}
	fits := false
	if c.kind == asDecimal {
		fits = c.widen(value)
	} else {
		_, fits = c.convert(value, nil)
	}
	if !fits {
		c.kind = asText
	}
}

// widen makes room for a decimal, and reports false for a value that is none.
func (c *parquetColumn) widen(value []byte) bool {
	if len(value) > 0 && value[0] == '-' {
		value = value[1:]
	}
	point := len(value)
	for at, b := range value {
		if b == '.' && point == len(value) {
			point = at
		} else if b < '0' || b > '9' {
			return false
		}
	}
	if point > 1 || point == 1 && value[0] != '0' {
		c.whole = max(c.whole, point)
	}
	c.scale = max(c.scale, len(value)-point-1)
	return point > 0
}

// settle gives the column's type, once every value has been seen.
func (c *parquetColumn) settle() parquet.Node {
	switch c.kind {
	case asBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case asInt32:
		return parquet.Int(32)
	case asInt64:
		return parquet.Int(64)
	case asDouble:
		return parquet.Leaf(parquet.DoubleType)
	case asDecimal:
		return c.settleDecimal()
	case asDate:
		return parquet.Date()
	case asLocalTime, asInstant:
		return parquet.TimestampAdjusted(parquet.Microsecond, c.kind == asInstant)
	}
	return parquet.String()
}

// settleDecimal gives a numeric with no declared precision the most, so that carriers' files agree wherever their scales do.
func (c *parquetColumn) settleDecimal() parquet.Node {
	needed := max(c.whole, 0) + c.scale
	if c.precision == 0 {
		c.precision = digits128
	}
	c.precision = max(c.precision, needed)
	switch {
	case c.precision <= digits32:
		return parquet.Decimal(c.scale, c.precision, parquet.Int32Type)
	case c.precision <= digits64:
		return parquet.Decimal(c.scale, c.precision, parquet.Int64Type)
	case c.precision <= digits128:
		return parquet.Decimal(c.scale, c.precision, parquet.FixedLenByteArrayType(16))
	}
	c.kind = asText
	return parquet.String()
}

// write takes values that [messages.AppendValue] wrote, all of which the column has seen.
func (c *parquetColumn) write(out *parquet.ColumnWriter, index int, packed []byte) error {
	const present = 1
	batch := make([]parquet.Value, 0, batchValues)
	room := make([][16]byte, batchValues)
	for len(packed) > 0 {
		var text []byte
		text, packed = messages.CutValue(packed)
		if text == nil {
			batch = append(batch, parquet.NullValue().Level(0, 0, index))
		} else {
			value, _ := c.convert(text, &room[len(batch)])
			batch = append(batch, value.Level(0, present, index))
		}
		if len(batch) < batchValues && len(packed) > 0 {
			continue
		}
		if _, err := out.WriteRowValues(batch); err != nil {
			return err
		}
		batch = batch[:0]
	}
	return nil
}

// convert keeps a wide decimal's bytes in room.
func (c *parquetColumn) convert(text []byte, room *[16]byte) (value parquet.Value, fits bool) {
	switch c.kind {
	case asBoolean:
		return parquet.BooleanValue(string(text) == "t"), string(text) == "t" || string(text) == "f"
	case asInt32:
		number, err := strconv.Atoi(string(text))
		return parquet.Int32Value(int32(number)), err == nil && number == int(int32(number))
	case asInt64:
		number, err := strconv.ParseInt(string(text), 10, 64)
		return parquet.Int64Value(number), err == nil
	case asDouble:
		number, err := strconv.ParseFloat(string(text), 64)
		return parquet.DoubleValue(number), err == nil
	case asDecimal:
		return c.decimal(text, room), true
	case asDate:
		day, ok := readDate(text)
		return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), ok
	case asLocalTime, asInstant:
		moment, ok := readTimestamp(text)
		return parquet.Int64Value(moment.UnixMicro()), ok
	}
	return parquet.ByteArrayValue(text), true
}

// decimal counts the value in units of the column's last place.
func (c *parquetColumn) decimal(text []byte, room *[16]byte) parquet.Value {
	var high, low uint64
	push := func(digit byte) {
		over, product := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(product, uint64(digit), 0)
		high = high*10 + over + carry
	}
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	places := 0
	for at, b := range digits {
		if b == '.' {
			places = len(digits) - at - 1
		} else {
			push(b - '0')
		}
	}
	for range c.scale - places {
		push(0)
	}
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	switch {
	case c.precision <= digits32:
		return parquet.Int32Value(int32(low))
	case c.precision <= digits64:
		return parquet.Int64Value(int64(low))
	}
	binary.BigEndian.PutUint64(room[:8], high)
	binary.BigEndian.PutUint64(room[8:], low)
	return parquet.FixedLenByteArrayValue(room[:])
}
