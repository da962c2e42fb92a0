package workbook

const textBlockBytes = 1 << 20

// A textStore holds the values of all cells end to end. It grows by blocks, since one slice would be copied each time that it grew.
type textStore struct {
	blocks [][]byte
	size   int
}

// add returns the text's offset. No text is split, so one that is longer than a block gets a larger block of its own.
func (s *textStore) add(text []byte) (offset uint32) {
	last := len(s.blocks) - 1
	if last < 0 || len(s.blocks[last])+len(text) >= textBlockBytes {
		s.blocks = append(s.blocks, make([]byte, 0, max(len(text), textBlockBytes)))
		last++
	}
	offset = uint32(last*textBlockBytes + len(s.blocks[last]))
	s.blocks[last] = append(s.blocks[last], text...)
	s.size += len(text)
	return offset
}

func (s *textStore) get(offset, length uint32) []byte {
	start := offset % textBlockBytes
	end := start + length
	return s.blocks[offset/textBlockBytes][start:end:end]
}
