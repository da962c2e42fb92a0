package workbook

import (
	"bytes"
	"testing"
)

func TestTextComesBackWhateverItsLength(t *testing.T) {
	var store textStore
	var texts [][]byte
	var offsets []uint32
	for i, length := range []int{0, 5, textBlockBytes - 6, 0, 1, textBlockBytes, 0, 3 * textBlockBytes, 7} {
		text := bytes.Repeat([]byte{'a' + byte(i)}, length)
		texts = append(texts, text)
		offsets = append(offsets, store.add(text))
	}
	for i, text := range texts {
		if !bytes.Equal(store.get(offsets[i], uint32(len(text))), text) {
			t.Errorf("text %d came back changed", i)
		}
	}
}
