package script

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/datacall/datacall/deploy/local/localtest"
)

func TestMain(m *testing.M) { localtest.Main(m) }

var awkwardScripts = []string{
	`select ';', 'it''s;'; select ";", "a"";"`,
	`select E'\';', e'\\'; select '\'; select 2`,
	`select type'\'; select U&'\', B'1', N';'; select 2`,
	"select 1 /* ; /* ; */ ; */ -- ;\n; select 2 */* ; */ 3;",
	`select $$;$$, $a$ $$; $b$;$b$ $a$; select a$b$; select $1; select 1$é$;$é$`,
	"create function f() returns int begin atomic\nselect case when true then 1 end;\nselect 2; end; select 3",
	"CREATE OR REPLACE PROCEDURE p(begin int) BEGIN ATOMIC select 1; END; begin; select 1; end",
	`create rule r as on insert to t do (select 1; select 2); select 1)); select 2`,
	"select 1;\r\nselect\r\n2;;; -- the end",
	"select 1; select 'never closed; select 2",
}

// fragments are everything that the splitter has a rule for.
var fragments = []string{
	";", ";", ";", " ", " ", "\n", "\r\n", "(", ")", "x", "e", "1", " 1.", "é", "*", "-", "::", "$1 ", " $ ",
	"'a;'", "''", `'\' `, ` E'\';'`, ` e'\\'`, `"b;"`, `""`, " $$;$$", " $t$ $$;' $t$", "a$b$ ",
	"--;'\n", " /*;/*;*/'*/", " create function ", " create or replace procedure ", ";create function f ", " begin ", " end ", " end ",
	" case ",
}

func TestSplitAgreesWithPsql(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scripts := slices.Clone(awkwardScripts)
	for len(scripts) < 1500 {
		var sql strings.Builder
		for range 1 + random.IntN(25) {
			sql.WriteString(fragments[random.IntN(len(fragments))])
		}
		if !hasMetaCommand(sql.String()) {
			scripts = append(scripts, sql.String())
		}
	}
	for i, sent := range sentByPsql(t, scripts) {
		var want []string
		for _, query := range sent {
			if words := condensed(strings.TrimSuffix(query, ";")); words != "" {
				want = append(want, words)
			}
		}
		var got []string
		for statement := range split(scripts[i]) {
			got = append(got, condensed(scripts[i][statement[0].start:statement[len(statement)-1].end()]))
		}
		// Within parentheses or a block that never ends, a last semicolon is no terminator.
		if last := len(got) - 1; last >= 0 && last == len(want)-1 {
			got[last], want[last] = strings.TrimRight(got[last], ";"), strings.TrimRight(want[last], ";")
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q\n ours %q\n psql %q", scripts[i], got, want)
		}
	}
}

func hasMetaCommand(sql string) bool {
	for t := range tokens(sql) {
		if t.is(`\`) || t.kind == reference {
			return true
		}
	}
	return false
}

// condensed drops comments and white space, some of which psql sends and some not.
func condensed(sql string) string {
	var words strings.Builder
	for t := range tokens(sql) {
		if t.kind != blank {
			words.WriteString(strings.Join(strings.Fields(t.text), ""))
		}
	}
	return words.String()
}

// sentByPsql returns the queries that psql sends for each script. It talks to a
// stand-in server, so that the scripts need not be valid SQL.
func sentByPsql(t *testing.T, scripts []string) [][]string {
	const boundary = "next script"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	args := []string{"-X", "-q", fmt.Sprintf("postgres://test@%s/test?sslmode=disable&gssencmode=disable", listener.Addr())}
	dir := t.TempDir()
	for i, sql := range scripts {
		path := filepath.Join(dir, fmt.Sprint(i))
		if err := os.WriteFile(path, []byte(sql), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "-c", boundary, "-f", path)
	}
	recorded := make(chan []string, 1)
	go func() { recorded <- recordQueries(listener) }()
	if out, err := exec.Command(filepath.Join(localtest.Postgres(t).BinDir(), "psql"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var sent [][]string
	for _, query := range <-recorded {
		if query == boundary {
			sent = append(sent, nil)
		} else {
			sent[len(sent)-1] = append(sent[len(sent)-1], query)
		}
	}
	if len(sent) != len(scripts) {
		t.Fatalf("psql read %d of %d scripts", len(sent), len(scripts))
	}
	return sent
}

func recordQueries(listener net.Listener) (queries []string) {
	conn, err := listener.Accept()
	if err != nil {
		return nil
	}
	defer conn.Close()
	server := pgproto3.NewBackend(conn, conn)
	if _, err := server.ReceiveStartupMessage(); err != nil {
		return nil
	}
	server.Send(&pgproto3.AuthenticationOk{})
	server.Send(&pgproto3.ParameterStatus{Name: "standard_conforming_strings", Value: "on"})
	server.Send(&pgproto3.ParameterStatus{Name: "client_encoding", Value: "UTF8"})
	server.Send(&pgproto3.BackendKeyData{ProcessID: 1, SecretKey: make([]byte, 4)})
	for {
		server.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if server.Flush() != nil {
			return queries
		}
		message, _ := server.Receive()
		query, ok := message.(*pgproto3.Query)
		if !ok {
			return queries
		}
		queries = append(queries, query.String)
		server.Send(&pgproto3.EmptyQueryResponse{})
	}
}

func FuzzSplit(f *testing.F) {
	for _, sql := range awkwardScripts {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		var whole strings.Builder
		for token := range tokens(sql) {
			whole.WriteString(token.text)
		}
		if whole.String() != sql {
			t.Fatalf("the tokens make %q", whole.String())
		}
		for statement := range split(sql) {
			text := sql[statement[0].start:statement[len(statement)-1].end()]
			var again []string
			for part := range split(text) {
				again = append(again, part.String())
			}
			if !slices.Equal(again, []string{statement.String()}) {
				t.Errorf("%q splits again into %q", text, again)
			}
		}
	})
}
