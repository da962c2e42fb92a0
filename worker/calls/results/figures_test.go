package results

import (
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
)

// figuresFrom reads sets apart at ";", rows at " " and values at ",". An empty value is null.
func figuresFrom(t *testing.T, text string) *Figures {
	t.Helper()
	columns := []messages.Column{{Name: "code", Type: "text"}, {Name: "sum", Type: "numeric"}, {Name: "mean", Type: "double precision"}}
	found := new(Figures)
	for set := range strings.SplitSeq(text, ";") {
		if err := found.BeginSet(columns); err != nil {
			t.Fatal(err)
		}
		for row := range strings.FieldsSeq(set) {
			values := make([][]byte, len(columns))
			for i, value := range strings.Split(row, ",") {
				if value != "" {
					values[i] = []byte(value)
				}
			}
			if err := found.Row(values); err != nil {
				t.Fatal(err)
			}
		}
	}
	return found
}

func TestFiguresAreTheSameOnlyIfEachValueIs(t *testing.T) {
	const sent = "1.0,100,0.3 b,0,;c,5,"
	for now, same := range map[string]bool{
		"b,0.00, 1.0,100.0,0.30000000000000004;c,5,": true,
		"1,100,0.3 b,0,;c,5,":                        false,
		"1.0,10,0.3 b,0,;c,5,":                       false,
		"1.0,100,0.3 b,,;c,5,":                       false,
		"1.0,100,0.31 b,0,;c,5,":                     false,
		"1.0,0,0.3 b,100,;c,5,":                      false,
		"1.0,100,0.3;b,0, c,5,":                      false,
		"1.0,100,0.3 b,0,;c,5, c,5, c,5,":            false,
	} {
		if got := figuresFrom(t, sent).Digest() == figuresFrom(t, now).Digest(); got != same {
			t.Errorf("%s: equal is %v", now, got)
		}
	}
}
