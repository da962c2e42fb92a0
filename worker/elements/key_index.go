package elements

import "slices"

// notIssued is the place of identifiers that a template does not have.
const notIssued = -1

// keyIndex finds the issued row that a row's identifiers belong to.
type keyIndex struct {
	keys []packedKey
	// places leads from what [key.packLoosely] gives to a place in keys.
	places map[packedKey]int
	// openSets are the sets of identifiers that some key leaves to the recipient, the empty set first.
	openSets [][]string
}

func newKeyIndex(keys []packedKey) *keyIndex {
	index := &keyIndex{keys: keys, places: make(map[packedKey]int, len(keys)), openSets: [][]string{nil}}
	for i, packed := range keys {
		issued := packed.unpack()
		index.places[issued.packLoosely()] = i
		var open []string
		for _, part := range issued {
			if part.value == "" {
				open = append(open, part.name)
			}
		}
		slices.Sort(open)
		if !slices.ContainsFunc(index.openSets, func(known []string) bool { return slices.Equal(known, open) }) {
			index.openSets = append(index.openSets, open)
		}
	}
	return index
}

// find returns the identifiers spelled as they were issued, and their place in keys.
func (x *keyIndex) find(given key) (spelled packedKey, issued int) {
	for _, open := range x.openSets {
		closed := slices.DeleteFunc(slices.Clone(given), func(part keyPart) bool { return slices.Contains(open, part.name) })
		i, found := x.places[closed.packLoosely()]
		if found && len(open) == 0 {
			return x.keys[i], i
		} else if found {
			supplied := x.keys[i].unpack()
			for at, part := range supplied {
				if slices.Contains(open, part.name) {
					supplied[at].value, _ = given.value(part.name)
				}
			}
			return supplied.pack(), i
		}
	}
	return given.pack(), notIssued
}
