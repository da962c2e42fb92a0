package tabular

// Format is a kind of file.
type Format string

// The formats that can be written.
const (
	Table     Format = "table"
	CSV       Format = "csv"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	XLSX      Format = "xlsx"
	Parquet   Format = "parquet"
)

// The formats that can only be read. CSV, JSON, JSONLines and XLSX can be read too.
const (
	TSV        Format = "tsv"
	FixedWidth Format = "fixed"
	XML        Format = "xml"
)

// ContentType is the format's media type, for an HTTP response.
func (f Format) ContentType() string {
	switch f {
	case CSV:
		return "text/csv; charset=utf-8"
	case JSON:
		return "application/json"
	case JSONLines:
		return "application/jsonl"
	case XLSX:
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	case Parquet:
		return "application/vnd.apache.parquet"
	default:
		return "text/plain; charset=utf-8"
	}
}

var csvNeedsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true}

// AppendCSVField writes a field as psql does, in quotes only where it needs them.
func AppendCSVField(dst, value []byte) []byte {
	for _, c := range value {
		if csvNeedsQuotes[c] {
			return appendCSVQuoted(dst, value)
		}
	}
	// Unquoted, this would end the data for COPY.
	if string(value) == `\.` {
		return appendCSVQuoted(dst, value)
	}
	return append(dst, value...)
}

func appendCSVQuoted(dst, value []byte) []byte {
	dst = append(dst, '"')
	for _, c := range value {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
