// Package pgcopy spells values in the text and binary formats of Postgres's COPY.
package pgcopy

import (
	"bytes"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// COPY's binary format spares the backend, which bounds a load's speed, the
// reading of dates and numbers. pgtype's codecs would cost the worker more than
// that saves, since they allocate for each value.

// An encoder appends the binary form of a value, which must be spelled as a pgvalue.Parser gives it.
type Encoder func(dst, text []byte) (out []byte, ok bool)

var encoders = map[string]Encoder{
	"text": encodeText, "character varying": encodeText, "character": encodeText, "bpchar": encodeText, "json": encodeText,
	"jsonb": encodeJSONB, "boolean": encodeBoolean, "uuid": encodeUUID, "numeric": encodeNumeric,
	"smallint": integerEncoder(2), "integer": integerEncoder(4), "bigint": integerEncoder(8),
	"real": encodeReal, "double precision": encodeDouble,
	"date":                        encodeDate,
	"time without time zone":      timeEncoder(time.TimeOnly, time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)),
	"timestamp without time zone": timeEncoder(time.DateTime, epoch),
	"timestamp with time zone":    timeEncoder(time.DateTime+"+00", epoch),
}

var typeModifier = regexp.MustCompile(`\(.*\)`)

// EncoderFor takes a type as format_type names it. It returns nil for one that only Postgres can read.
func EncoderFor(baseType string) Encoder { return encoders[WithoutModifier(baseType)] }

// WithoutModifier takes the length or precision out of a type's name.
func WithoutModifier(name string) string { return typeModifier.ReplaceAllString(name, "") }

// epoch is what Postgres counts days and microseconds from.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func encodeText(dst, text []byte) ([]byte, bool) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...), true
		}
		dst, text = append(append(dst, text[:at]...), copyUnescapes[text[at+1]]), text[at+2:]
	}
}

func encodeJSONB(dst, text []byte) ([]byte, bool) {
	const version = 1
	return encodeText(append(dst, version), text)
}

func encodeBoolean(dst, text []byte) ([]byte, bool) {
	if string(text) == "t" {
		return append(dst, 1), true
	}
	return append(dst, 0), string(text) == "f"
}

func encodeUUID(dst, text []byte) ([]byte, bool) {
	id, err := uuid.ParseBytes(text)
	return append(dst, id[:]...), err == nil
}

func integerEncoder(size int) Encoder {
	return func(dst, text []byte) ([]byte, bool) {
		value, err := strconv.ParseInt(string(text), 10, 8*size)
		return binary.BigEndian.AppendUint64(dst, uint64(value)<<(64-8*size))[:len(dst)+size], err == nil
	}
}

func encodeReal(dst, text []byte) ([]byte, bool) {
	value, err := strconv.ParseFloat(string(text), 32)
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(value))), err == nil
}

func encodeDouble(dst, text []byte) ([]byte, bool) {
	value, err := strconv.ParseFloat(string(text), 64)
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(value)), err == nil
}

// encodeNumeric writes groups of four digits that meet at the decimal point. Postgres drops those of only zeros at either end.
func encodeNumeric(dst, text []byte) ([]byte, bool) {
	const negative = 0x4000
	var sign uint64
	if len(text) > 0 && text[0] == '-' {
		sign, text = negative, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	dst = binary.BigEndian.AppendUint64(dst, uint64(before+after)<<48|uint64(uint16(before-1))<<32|sign<<16|uint64(len(fraction)))
	ok := len(whole) > 0
	for end := len(whole) - 4*(before-1); end <= len(whole) && ok; end += 4 {
		var group int
		group, ok = digits(whole[max(0, end-4):end])
		dst = binary.BigEndian.AppendUint16(dst, uint16(group))
	}
	for start := 0; start < len(fraction) && ok; start += 4 {
		part := fraction[start:min(start+4, len(fraction))]
		var group int
		group, ok = digits(part)
		dst = binary.BigEndian.AppendUint16(dst, uint16(group*[...]int{1: 1000, 100, 10, 1}[len(part)]))
	}
	return dst, ok
}

func digits(text []byte) (value int, ok bool) {
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		value = value*10 + int(c-'0')
	}
	return value, true
}

func encodeDate(dst, text []byte) ([]byte, bool) {
	if len(text) != len(time.DateOnly) {
		infinite, ok := infinity(text)
		return binary.BigEndian.AppendUint32(dst, uint32(infinite>>32)), ok
	}
	const secondsPerDay = 24 * 60 * 60
	year, yearOK := digits(text[:4])
	month, monthOK := digits(text[5:7])
	day, dayOK := digits(text[8:])
	days := (time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() - epoch.Unix()) / secondsPerDay
	return binary.BigEndian.AppendUint32(dst, uint32(days)), yearOK && monthOK && dayOK
}

// timeEncoder counts microseconds from origin. A layout takes a fraction after its seconds.
func timeEncoder(layout string, origin time.Time) Encoder {
	return func(dst, text []byte) ([]byte, bool) {
		if infinite, ok := infinity(text); ok {
			return binary.BigEndian.AppendUint64(dst, uint64(infinite)), true
		}
		moment, err := time.Parse(layout, string(text))
		return binary.BigEndian.AppendUint64(dst, uint64(moment.UnixMicro()-origin.UnixMicro())), err == nil
	}
}

func infinity(text []byte) (value int64, ok bool) {
	if string(text) == "infinity" {
		return math.MaxInt64, true
	}
	return math.MinInt64, string(text) == "-infinity"
}
