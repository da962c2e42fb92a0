package xlsx

// What a sheet can hold.
const (
	MaxRows    = 1 << 20
	MaxColumns = 1 << 14
	// MaxCellChars is in UTF-16 code units.
	MaxCellChars = 32767
)

// ColumnOf is the column of a reference such as C7, from 0, or -1 if it has none.
func ColumnOf(reference []byte) int {
	const maxLetters = 4
	column := 0
	for i := 0; i < min(len(reference), maxLetters) && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	return column - 1
}

// ColumnLetters names a sheet's column, counting from 0: A, B, … AA.
func ColumnLetters(column int) string {
	const alphabet = 26
	letter := string(rune('A' + column%alphabet))
	if column < alphabet {
		return letter
	}
	return ColumnLetters(column/alphabet-1) + letter
}
