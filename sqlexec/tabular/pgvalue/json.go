package pgvalue

import (
	"bytes"
	"encoding/json"

	"github.com/datacall/datacall/sqlexec/tabular/chars"
)

// JSONField is the field of a valid value.
func JSONField(value []byte) (_ Field, ok bool) {
	switch value[0] {
	case 'n':
		return Field{}, true
	case '"':
		text, ok := UnquoteJSON(value)
		return Field{Text: text}, ok
	}
	return Field{Text: value, Kind: Native}, true
}

// UnquoteJSON refuses a lone surrogate, which the library would replace.
func UnquoteJSON(quoted []byte) (text []byte, ok bool) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], true
	}
	var decoded string
	err := json.Unmarshal(quoted, &decoded)
	text = []byte(decoded)
	replaced := bytes.Count(text, chars.ReplacementCharacter) - bytes.Count(quoted, chars.ReplacementCharacter)
	return text, err == nil && (replaced == 0 || replaced == bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`)))
}
