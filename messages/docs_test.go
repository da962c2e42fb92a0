package messages

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func readDoc(t *testing.T, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	must(t, err)
	return string(text)
}

func TestDocsHaveTheLifeCycleTable(t *testing.T) {
	var table strings.Builder
	for _, row := range Transitions {
		from := strings.ReplaceAll(strings.Trim(fmt.Sprint(row.From), "[]"), " ", ", ")
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", row.Action, row.By, from, row.To)
	}
	if !strings.Contains(readDoc(t, "calls.md"), "---|\n"+table.String()+"\n") {
		t.Fatalf("docs/calls.md should have:\n%s", &table)
	}
}

func TestProtocolExamplesAreValid(t *testing.T) {
	shortened := regexp.MustCompile(`[0-9a-f]{4}…`)
	examples := regexp.MustCompile("(?s)```json\n(.*?)```").FindAllStringSubmatch(readDoc(t, "protocol.md"), -1)
	for i, envelope := range []Envelope{new(Call), new(Notice), new(Event), new(Manifest)} {
		must(t, Decode([]byte(shortened.ReplaceAllString(examples[i][1], string(DigestOf(nil)))), envelope))
	}
}
