package elements

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

const maxKeyBytes = 200

// keyText is the same for equal keys: JSON puts an object's names in order.
func keyText(key client.KeyValues) string {
	text, _ := json.Marshal(key) // It is all strings.
	return string(text)
}

// looseText survives a spreadsheet, which opens a CSV file's 02134 as 2134, and true as TRUE.
func looseText(key client.KeyValues) string {
	loose := client.KeyValues{}
	for name, value := range key {
		if value != "" {
			loose[name] = strings.TrimLeft(strings.ToUpper(value), "0")
		}
	}
	return keyText(loose)
}

func checkKey(value string) error {
	switch {
	case value == "":
		return errors.New("is blank")
	case len(value) > maxKeyBytes:
		return fmt.Errorf("is longer than %d bytes", maxKeyBytes)
	case value != strings.TrimSpace(value) || value != tabular.Visible(value):
		return errors.New("has spaces around it, or control characters in it")
	case tabular.LooksLikeFormula(value):
		return errors.New("starts as a spreadsheet's formula does")
	}
	return nil
}

// keyIndex finds the issued row that a row's identifiers belong to.
type keyIndex struct {
	keys  []client.KeyValues
	texts []string
	// places leads from a [looseText] to a place in keys.
	places map[string]int
	// openSets are the sets of identifiers that some key leaves to the recipient, the empty set first.
	openSets [][]string
}

func newKeyIndex(keys []client.KeyValues) *keyIndex {
	index := &keyIndex{keys: keys, places: map[string]int{}, openSets: [][]string{nil}}
	for i, key := range keys {
		index.texts, index.places[looseText(key)] = append(index.texts, keyText(key)), i
		open := slices.DeleteFunc(slices.Sorted(maps.Keys(key)), func(name string) bool { return key[name] != "" })
		if !slices.ContainsFunc(index.openSets, func(known []string) bool { return slices.Equal(known, open) }) {
			index.openSets = append(index.openSets, open)
		}
	}
	return index
}

// find returns the identifiers spelled as they were issued, and the issued row's [keyText], which is empty if there is none.
func (x *keyIndex) find(given client.KeyValues) (key client.KeyValues, issued string) {
	for _, open := range x.openSets {
		closed := maps.Clone(given)
		for _, name := range open {
			closed[name] = ""
		}
		if i, found := x.places[looseText(closed)]; found {
			key = maps.Clone(x.keys[i])
			for _, name := range open {
				key[name] = given[name]
			}
			return key, x.texts[i]
		}
	}
	return given, ""
}
