package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

const inTheClear = "&Encrypt=false"

// readIDs gives the first column of each row, or the error.
func readIDs(t *testing.T, query *Query) string {
	t.Cleanup(query.Close)
	reader, err := query.Open(t.Context(), nil)
	var ids []string
	for err == nil {
		record, nextErr := reader.Next()
		if err = nextErr; err == nil {
			ids = append(ids, string(record.Fields[0].Text))
		}
	}
	if errors.Is(err, io.EOF) {
		return strings.Join(ids, " ")
	}
	return err.Error()
}

func TestSQLServerIsEncryptedUnlessItsURLSaysOtherwise(t *testing.T) {
	server := &standIn{snapshots: []int32{1, 0}, answers: [][]byte{slices.Concat(tdsSet(1), tdsDone)}}
	url := server.listen(t)
	got := readIDs(t, &Query{URL: url, Table: "agents"})
	if !strings.Contains(got, "does not support encryption") || !strings.Contains(got, "encrypt=false") {
		t.Errorf("by default: %s", got)
	}
	if got := readIDs(t, &Query{URL: url + inTheClear, Table: "agents"}); got != "1" {
		t.Errorf("in the clear: %s", got)
	}
}

func TestWhatFollowsTheRowsCanFailAQuery(t *testing.T) {
	rows := slices.Concat(tdsSet(1, 2), tdsMore)
	for want, answer := range map[string][]byte{
		"1 2":                      slices.Concat(rows, tdsStatus(0), tdsDone),
		"deadlock":                 slices.Concat(tdsSet(1, 2), tdsError("deadlock"), tdsSet(9), tdsEnd(3), tdsDone),
		"more than one result set": slices.Concat(rows, tdsSet(), tdsDone),
		"returned the status 7":    slices.Concat(rows, tdsStatus(7), tdsDone),
		"in mid-query":             tdsSet(1, 2),
	} {
		server := &standIn{snapshots: []int32{1, 0}, answers: [][]byte{answer}}
		if got := readIDs(t, &Query{URL: server.listen(t) + inTheClear, SQL: "EXEC agents"}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDeletingTakesASnapshotOrTwoReadsThatAgree(t *testing.T) {
	const plain = "SELECT * FROM agents"
	other := tdsSet(1, 2, 3)
	for _, c := range []struct {
		snapshots          []int32
		sql                string
		second             []byte
		isolated, doubtful bool
	}{
		{snapshots: []int32{1, 0}, sql: "EXEC agents", second: other, isolated: true},
		{snapshots: []int32{0, 1}, sql: plain, second: other},
		{snapshots: []int32{0, 1}, sql: "EXEC agents", second: other, doubtful: true},
		{snapshots: []int32{1, 1}, sql: plain + " WITH (nolock)", second: other, doubtful: true},
		{snapshots: []int32{0, 0}, sql: plain, second: other, doubtful: true},
		{snapshots: []int32{0, 0}, sql: plain, second: tdsSet(1, 3), doubtful: true},
		{snapshots: []int32{0, 0}, sql: plain, second: slices.Concat(tdsSet(1, 2), tdsError("x"), tdsEnd(3)), doubtful: true},
		{snapshots: []int32{0, 0}, sql: plain, second: tdsSet(2, 1)},
	} {
		answers := [][]byte{slices.Concat(tdsSet(1, 2), tdsDone), slices.Concat(c.second, tdsDone)}
		server := &standIn{snapshots: c.snapshots, answers: answers}
		query := &Query{URL: server.listen(t) + inTheClear, SQL: c.sql}
		ids := readIDs(t, query)
		doubt := query.Confirm(t.Context())
		server.mutex.Lock()
		got := fmt.Sprintln(ids, server.isolation == snapshotIsolation, doubt != "")
		server.mutex.Unlock()
		if want := fmt.Sprintln("1 2", c.isolated, c.doubtful); got != want {
			t.Errorf("%v, %s: got %s, want %s", c.snapshots, c.sql, got, want)
		}
	}
}

func TestSQLServerIsSentParameters(t *testing.T) {
	server := &standIn{snapshots: []int32{1, 0}, answers: [][]byte{slices.Concat(tdsSet(1), tdsDone)}}
	params := map[string]Param{"since": {Type: "date", Value: new("2024-01-02")}}
	got := readIDs(t, &Query{URL: server.listen(t) + inTheClear, SQL: "EXEC agents :'since'", Params: params})
	server.mutex.Lock()
	defer server.mutex.Unlock()
	if got != "1" || !bytes.Contains(server.request, ucs2("agents @p1")) || !bytes.Contains(server.request, ucs2("20240102")) {
		t.Errorf("got %s after %q", got, server.request)
	}
}
