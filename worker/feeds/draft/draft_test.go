package draft

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads"
)

func proposal(t *testing.T) *Proposal {
	t.Helper()
	const sample = "Agent #,Name,Hired,Ended,Remarks\n1,\"LEE,ANN\",31/01/2024,01/02/2024,x\n"
	table := &bulk.Table{Name: "agent"}
	for _, spec := range []string{"agent_no integer", "last_name text", "hired date", "ended date", "region text"} {
		name, kind, _ := strings.Cut(spec, " ")
		table.Columns = append(table.Columns, bulk.Column{Name: name, Type: kind, ReadAs: kind})
	}
	reader, err := tabular.Open(strings.NewReader(sample), "", nil, tabular.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	p, err := Propose("new agents", table, reader, loads.FileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func requireAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func TestAProposalSetsOnlyWhatTheSampleShows(t *testing.T) {
	var text strings.Builder
	if err := proposal(t).WriteYAML(&text); err != nil {
		t.Fatal(err)
	}
	requireAll(t, text.String(),
		"name: new-agents", "ignore: Remarks", "agent_no: {from: 'Agent #'} # a guess", "last_name: {from: Name, part: last}",
		"hired: {from: Hired, date_order: dmy}", "ended: {from: Ended} # the order of day and month", `"region" (text)`)
}

func TestAProposalsWorkbookReadsBack(t *testing.T) {
	var workbook bytes.Buffer
	if err := proposal(t).WriteSheet(&workbook); err != nil {
		t.Fatal(err)
	}
	sheet, err := ReadSheet(workbook.Bytes(), func(string) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	requireAll(t, sheet.YAML, "table: agent", "part: last", "date_order: dmy")
	_, err = ReadSheet(workbook.Bytes(), func(definition string) error {
		if strings.Contains(definition, "dmy") {
			return errors.New("refused")
		}
		return nil
	})
	if want := sheet.Cell("hired", "date_order") + ": refused"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
