package messages

import "iter"

// Pages yields each page of every set, with its number.
func (m *Manifest) Pages() iter.Seq2[int, PageInfo] {
	return func(yield func(int, PageInfo) bool) {
		number := 0
		for _, set := range m.Sets {
			for _, page := range set.Pages {
				number++
				if !yield(number, page) {
					return
				}
			}
		}
	}
}
