package pgvalue

import (
	"bytes"
	"encoding/json"
	"regexp"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

var (
	errNUL        = badinput.Valuef("contains a NUL byte, which Postgres cannot store")
	errNotUTF8    = badinput.Valuef("is not valid UTF-8")
	errNotBoolean = badinput.Valuef("is not true or false (also t/f, yes/no, y/n, on/off, 1/0)")
	errNotUUID    = badinput.Valuef("is not a UUID")
	errNotJSON    = badinput.Valuef("is not valid JSON")
)

func convertText(dst []byte, field Field) ([]byte, error) {
	for _, c := range field.Text {
		if c-1 < utf8.RuneSelf-1 {
			continue
		}
		if bytes.IndexByte(field.Text, 0) >= 0 {
			return nil, errNUL
		}
		if !utf8.Valid(field.Text) {
			return nil, errNotUTF8
		}
		break
	}
	return append(dst, field.Text...), nil
}

// limitedText is varchar(limit), where 0 is no limit.
func limitedText(limit int) converter {
	if limit == 0 {
		return convertText
	}
	tooLong := badinput.Valuef("is longer than %s", badinput.Counted(int64(limit), "character"))
	return func(dst []byte, field Field) ([]byte, error) {
		if len(field.Text) > limit && utf8.RuneCount(field.Text) > limit {
			return nil, tooLong
		}
		return convertText(dst, field)
	}
}

// limitedBytes is for name and "char", which Postgres would cut to fit.
func limitedBytes(limit int) converter {
	tooLong := badinput.Valuef("is longer than %s", badinput.Counted(int64(limit), "byte"))
	return func(dst []byte, field Field) ([]byte, error) {
		if len(field.Text) > limit {
			return nil, tooLong
		}
		return convertText(dst, field)
	}
}

var hexLiteral = regexp.MustCompile(`^0x([[:xdigit:]]{2})*$`)

// convertBytes takes the 0x of SQL Server and MySQL for the \x of Postgres, which would store its letters.
func convertBytes(dst []byte, field Field) ([]byte, error) {
	if hexLiteral.Match(field.Text) {
		return append(append(dst, '\\'), field.Text[1:]...), nil
	}
	return convertText(dst, field)
}

// paddedText is char(length), in which trailing spaces mean nothing.
func paddedText(length int) converter {
	limited := limitedText(length)
	return func(dst []byte, field Field) ([]byte, error) {
		field.Text = bytes.TrimRight(field.Text, " ")
		dst, err := limited(dst, field)
		if err != nil {
			return nil, err
		}
		return appendRepeated(dst, ' ', length-utf8.RuneCount(field.Text)), nil
	}
}

func appendRepeated(dst []byte, c byte, count int) []byte {
	for range count {
		dst = append(dst, c)
	}
	return dst
}

// lowerASCII writes text in lower case into buffer, and returns nothing if it does not fit.
func lowerASCII(buffer, text []byte) []byte {
	if len(text) > len(buffer) {
		return nil
	}
	for i, c := range text {
		buffer[i] = c
		if 'A' <= c && c <= 'Z' {
			buffer[i] += 'a' - 'A'
		}
	}
	return buffer[:len(text)]
}

func convertBoolean(dst []byte, field Field) ([]byte, error) {
	var buffer [len("false")]byte
	switch string(lowerASCII(buffer[:], field.Text)) {
	case "t", "true", "y", "yes", "on", "1":
		return append(dst, 't'), nil
	case "f", "false", "n", "no", "off", "0":
		return append(dst, 'f'), nil
	}
	return nil, errNotBoolean
}

func convertUUID(dst []byte, field Field) ([]byte, error) {
	// Parse alone takes any two characters for the braces.
	text := string(field.Text)
	if uuid.Validate(text) != nil {
		return nil, errNotUUID
	}
	return append(dst, uuid.MustParse(text).String()...), nil
}

func convertJSON(dst []byte, field Field) ([]byte, error) {
	if !json.Valid(field.Text) {
		return nil, errNotJSON
	}
	return convertText(dst, field)
}

// convertJSONB leaves the order of keys and the spacing to Postgres.
func convertJSONB(dst []byte, field Field) ([]byte, error) {
	if bytes.Contains(field.Text, []byte(`\u0000`)) &&
		bytes.Contains(bytes.ReplaceAll(field.Text, []byte(`\\`), nil), []byte(`\u0000`)) {
		return nil, errNUL
	}
	return convertJSON(dst, field)
}
