package spool_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// Held runs store blocks, so these bytes can change only with bulk.Format.
func TestBlockKeepsItsLayoutAndReadsBack(t *testing.T) {
	rows := spool.BeginRow(nil, 1)
	start := len(rows)
	rows = pgcopy.AppendFields(rows, [][]byte{[]byte("a\tb"), nil})
	spool.EndRow(rows, start)
	block := spool.AppendRecord(nil, spool.MayRepeat, 7, []byte("o"), rows)
	block = spool.AppendRecord(block, spool.Rejected, 8, nil, nil, "k", "f", "r")
	const want = "\x02\x07\x01o\x0d\x01\x08\x00\x00\x00a\\tb\t\\N\n" + "\x01\x08\x00\x00\x01k\x01f\x01r"
	if string(block) != want {
		t.Fatalf("the block is %q, want %q", block, want)
	}

	records, err := spool.New(func(spool.Block) {})
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	go func() { records.Finish(errors.Join(records.Add(block), records.Add(block))) }()
	var got string
	blocks := spool.Cursor{Spool: records}
	for {
		read, err := blocks.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatal(err)
		}
		for r := range read.Records() {
			got += fmt.Sprintf("%d:%d ", r.Number, r.Line)
		}
	}
	got += fmt.Sprint(records.Rejects, records.UnknownKeys, records.Repeats)
	if want := "1:7 2:8 3:7 4:8 2 2 [1 3]"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}
