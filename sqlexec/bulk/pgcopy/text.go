package pgcopy

// Null is a null field, with the tab after it.

// Null is a null field, with the tab after it.
const Null = `\N` + "\t"

var (
	copyEscapes   = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	copyUnescapes = [256]byte{'\\': '\\', 't': '\t', 'n': '\n', 'r': '\r'}
)

// AppendFields writes values in COPY's text format, each followed by a tab.
func AppendFields(dst []byte, values [][]byte) []byte {
	for _, value := range values {
		if value == nil {
			dst = append(dst, Null...)
			continue
		}
		start := 0
		for i, c := range value {
			if escape := copyEscapes[c]; escape != 0 {
				dst, start = append(append(dst, value[start:i]...), '\\', escape), i+1
			}
		}
		dst = append(append(dst, value[start:]...), '\t')
	}
	return dst
}

// Unescape returns the value of a field.
func Unescape(field []byte) (value string, isNull bool) {
	if string(field) == `\N` {
		return "", true
	}
	text, _ := encodeText(nil, field)
	return string(text), false
}

// SplitFields appends the first count fields of a row.
func SplitFields(fields [][]byte, row []byte, count int) [][]byte {
	// Most fields are too short for bytes.IndexByte to pay.
	start := 0
	for end, c := range row {
		if c != '\t' && c != '\n' {
			continue
		}
		fields = append(fields, row[start:end])
		start = end + 1
		count--
		if count <= 0 {
			break
		}
	}
	return fields
}
