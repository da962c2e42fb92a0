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

// packedKey is identifiers as JSON, which puts their names in order, so equal ones are equal. It takes a tenth of a map's memory.
type packedKey string

func pack(key client.KeyValues) packedKey {
	text, _ := json.Marshal(key) // It is all strings.
	return packedKey(text)
}

func (k packedKey) values() (key client.KeyValues) {
	_ = json.Unmarshal([]byte(k), &key) // A row of no known element has none.
	return key
}

func (k packedKey) MarshalJSON() ([]byte, error) { return []byte(k), nil }

// UnmarshalJSON packs anew, since Postgres has its own order and spacing.
func (k *packedKey) UnmarshalJSON(text []byte) error {
	*k = pack(packedKey(text).values())
	return nil
}

// packLoosely survives a spreadsheet, which opens a CSV file's 02134 as 2134, and true as TRUE.
func packLoosely(key client.KeyValues) packedKey {
	loose := client.KeyValues{}
	for name, value := range key {
		if value != "" {
			loose[name] = strings.TrimLeft(strings.ToUpper(value), "0")
		}
	}
	return pack(loose)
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

// notIssued is the place of identifiers that a template does not have.
const notIssued = -1

// keyIndex finds the issued row that a row's identifiers belong to.
type keyIndex struct {
	keys []packedKey
	// places leads from what [packLoosely] gives to a place in keys.
	places map[packedKey]int
	// openSets are the sets of identifiers that some key leaves to the recipient, the empty set first.
	openSets [][]string
}

func newKeyIndex(keys []packedKey) *keyIndex {
	index := &keyIndex{keys: keys, places: make(map[packedKey]int, len(keys)), openSets: [][]string{nil}}
	for i, packed := range keys {
		key := packed.values()
		index.places[packLoosely(key)] = i
		open := slices.DeleteFunc(slices.Sorted(maps.Keys(key)), func(name string) bool { return key[name] != "" })
		if !slices.ContainsFunc(index.openSets, func(known []string) bool { return slices.Equal(known, open) }) {
			index.openSets = append(index.openSets, open)
		}
	}
	return index
}

// find returns the identifiers spelled as they were issued, and their place in keys.
func (x *keyIndex) find(given client.KeyValues) (key packedKey, issued int) {
	for _, open := range x.openSets {
		closed := maps.Clone(given)
		for _, name := range open {
			closed[name] = ""
		}
		i, found := x.places[packLoosely(closed)]
		if found && len(open) == 0 {
			return x.keys[i], i
		} else if found {
			supplied := x.keys[i].values()
			for _, name := range open {
				supplied[name] = given[name]
			}
			return pack(supplied), i
		}
	}
	return pack(given), notIssued
}
