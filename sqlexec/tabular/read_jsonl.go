package tabular

import (
	"bytes"
	"encoding/json"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// jsonRecords reads an object from each line. Numbers keep their digits, and a
// nested object or array stays JSON text.
type jsonRecords struct {
	lines  *lineReader
	record Record
}

// openJSON reads either one list of objects, or an object on each line.
func openJSON(lines *lineReader, wanted *wanted, options ReadOptions) (table, error) {
	if bytes.HasPrefix(bytes.TrimSpace(lines.head), []byte("[")) {
		return openKeyed(&jsonList{jsonRecords: jsonRecords{lines: lines}}, wanted, options)
	}
	return openKeyed(&jsonRecords{lines: lines}, wanted, options)
}

func (j *jsonRecords) next() (*Record, error) {
	for {
		line, err := j.lines.next()
		if err != nil {
			return nil, err
		}
		line, terminated := cutLineEnd(line)
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		j.record.restart(j.lines.number)
		problem, err := j.lines.checkText(line, !terminated)
		switch {
		case err != nil:
			return nil, err
		case problem != "":
		case line[0] == '{' && json.Valid(line):
			problem = j.split(line)
		case line[0] == '{' && !terminated:
			return nil, badinput.Filef(j.record.Line, "%w: its last line is not a whole JSON object", badinput.ErrCutOff)
		default:
			problem = "is not one JSON object on one line"
		}
		if problem != "" {
			j.record.rejectLine(line, problem)
		}
		return &j.record, nil
	}
}

// split takes the members of an object that is known to be valid.
func (j *jsonRecords) split(object []byte) (problem string) {
	for rest := skipJSONPunctuation(object[1:]); rest[0] != '}'; {
		var key, value []byte
		key, rest = cutJSONValue(rest)
		value, rest = cutJSONValue(rest)
		name, nameOK := pgvalue.UnquoteJSON(key)
		field, ok := pgvalue.JSONField(value)
		if !nameOK || !ok {
			return `has a \u escape that is half a character`
		}
		j.record.keys, j.record.Fields = appendKey(j.record.keys, name), append(j.record.Fields, field)
	}
	return ""
}

// appendKey uses the last record's key again where it is the same.
func appendKey(keys []string, name []byte) []string {
	if n := len(keys); n < cap(keys) && keys[:n+1][n] == string(name) {
		return keys[:n+1]
	}
	return append(keys, string(name))
}

func skipJSONPunctuation(text []byte) []byte {
	for text[0] <= ' ' || text[0] == ',' || text[0] == ':' {
		text = text[1:]
	}
	return text
}

// cutJSONValue takes the first value from within a valid object.
func cutJSONValue(text []byte) (value, rest []byte) {
	for end, depth := 0, 0; ; end++ {
		switch c := text[end]; {
		case c == '"':
			for end++; text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
		case depth == 0 && (c <= ' ' || c == ',' || c == ':' || c == '}'):
			return text[:end:end], skipJSONPunctuation(text[end:])
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
}
