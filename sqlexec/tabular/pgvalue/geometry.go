package pgvalue

import "regexp"

var coordinate = regexp.MustCompile(`(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

// geometry checks that no coordinate would be rounded, and leaves the shape to Postgres.
// Commas part the coordinates, so their decimal mark is always a point.
func geometry() converter {
	double := numberReader{mark: DecimalPoint}.float("double precision", 64)
	return func(dst []byte, field Field) ([]byte, error) {
		for _, number := range coordinate.FindAll(field.Text, -1) {
			if _, err := double(nil, Field{Text: number}); err != nil {
				return nil, err
			}
		}
		return convertText(dst, field)
	}
}
