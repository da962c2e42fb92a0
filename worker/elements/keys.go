package elements

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

const maxKeyBytes = 200

// key is the identifiers that a value hangs on. An open one is empty.
type key []keyPart

type keyPart struct{ name, value string }

func (k key) value(name string) (value string, has bool) {
	for _, part := range k {
		if part.name == name {
			return part.value, true
		}
	}
	return "", false
}

// packedKey is a key as encoding/json writes a map, with the names in order, so equal ones are equal. It is stored as it is.
type packedKey string

// pack sorts the key.
func (k key) pack() packedKey {
	slices.SortFunc(k, func(a, b keyPart) int { return strings.Compare(a.name, b.name) })
	text := append(make([]byte, 0, 128), '{')
	for i, part := range k {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendJSON(append(appendJSON(text, part.name), ':'), part.value)
	}
	return packedKey(append(text, '}'))
}

// appendJSON spares plain text the encoder, which took half of the time of reading a template.
func appendJSON(to []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(c rune) bool {
		return c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&'
	}) {
		return append(append(append(to, '"'), text...), '"')
	}
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(to, quoted...)
}

// packLoosely survives a spreadsheet, which opens a CSV file's 02134 as 2134, and true as TRUE.
func (k key) packLoosely() packedKey {
	loose := make(key, 0, 4)
	for _, part := range k {
		if part.value != "" {
			loose = append(loose, keyPart{part.name, strings.TrimLeft(strings.ToUpper(part.value), "0")})
		}
	}
	return loose.pack()
}

// unpack takes any spacing and order.
func (p packedKey) unpack() (k key) {
	if strings.Contains(string(p), `\`) {
		for name, value := range p.values() {
			k = append(k, keyPart{name, value})
		}
		return k
	}
	for quoted := strings.Split(string(p), `"`); len(quoted) > 4; quoted = quoted[4:] {
		k = append(k, keyPart{quoted[1], quoted[3]})
	}
	return k
}

func (p packedKey) values() (values model.KeyValues) {
	_ = json.Unmarshal([]byte(p), &values) // A row of no known element has none.
	return values
}

func (p packedKey) MarshalJSON() ([]byte, error) { return []byte(p), nil }

// UnmarshalJSON packs anew, since Postgres has its own order and spacing.
func (p *packedKey) UnmarshalJSON(text []byte) error {
	*p = packedKey(text).unpack().pack()
	return nil
}

func checkKey(value string) error {
	switch {
	case value == "":
		return errors.New("is blank")
	case len(value) > maxKeyBytes:
		return fmt.Errorf("is longer than %d bytes", maxKeyBytes)
	case value != strings.TrimSpace(value) || value != writers.Visible(value):
		return errors.New("has spaces around it, or control characters in it")
	case writers.LooksLikeFormula(value):
		return errors.New("starts as a spreadsheet's formula does")
	}
	return nil
}
