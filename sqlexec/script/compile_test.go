package script

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/datacall/datacall/messages"
)

var site = Site{Org: "acme-1", BaseSchema: "base", PatternSchema: "ep"}

func compileOne(t *testing.T, p *messages.Pattern, args messages.Arguments) Statement {
	t.Helper()
	statements, err := Compile(p, args, site)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%s: got %d statements, %v", p.Extract, len(statements), err)
	}
	return statements[0]
}

func oneSpaced(sql string) string { return strings.Join(strings.Fields(sql), " ") }

func TestOrgPlaceholders(t *testing.T) {
	for sql, want := range map[string]string{
		`openidl_base_@org.t, OPENIDL_EP_@ORG.t, "openidl_ep_@org".t`: `base.t, ep.t, "ep".t`,
		`$$ openidl_base_@org.t $x$ 'openidl_ep_@org.t' $x$ $$`:       `$$ base.t $x$ 'ep.t' $x$ $$`,
		`t_@org.c, t@org, "T_@org", 'drop table t_@org'`:              `t_acme_1.c, tacme_1, "T_acme_1", 'drop table t_acme_1'`,
		`'@org', $$@org$$, $$ '@org' t_@org.c $$`:                     `'acme-1', $$acme-1$$, $$ 'acme-1' t_acme_1.c $$`,
		`'select ''@org'''`:                            `'select ''acme-1'''`,
		`openidl_base_acme_1.t, "openidl_ep_acme_1".t`: `base.t, "ep".t`,
	} {
		if got := site.localize(sql); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, sql := range []string{
		`'ann@org.example'`, `'ann_@org.example'`, `$$ann@org.example$$`, `$$ 'ann@org' $$`, `t_@organ`, `@org`, `-- t_@org`, `'see @org'`,
		`openidl_base_acme_12.t`, `openidl_ep_acme.t`,
	} {
		if got := site.localize(sql); got != sql {
			t.Errorf("%s became %s", sql, got)
		}
	}
	if got := (Site{BaseSchema: `My "HDS"`}).localize("openidl_base_@org.t"); got != `"My ""HDS""".t` {
		t.Errorf("got %s", got)
	}
}

func TestNamesThatPostgresWouldConfuseAreRefused(t *testing.T) {
	long := strings.Repeat("n", 62)
	for sql, refused := range map[string]bool{
		"create table Lx_a (); select from LX_A, \"Lx_a\"":                   false,
		"create table La_1 (); create table Lb_1 (); select 'La_2'":          false,
		"create table Lx_a ();\ncreate table if not exists Lx_b ()":          true,
		"create table Lx ();\ndrop table Lx_@org":                            true,
		"select 1 as L,\n2 as \"Lé\"":                                        true,
		"create table Lx_a (); do $$ begin\ninsert into Lx_b values; end $$": true,
	} {
		_, err := Compile(&messages.Pattern{Extract: strings.ReplaceAll(sql, "L", long)}, nil, site)
		fault, _ := errors.AsType[*StatementError](err)
		if refused != (err != nil) || refused && (fault.Line != 2 || !strings.Contains(fault.Reason, "one name")) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestScratchObjects(t *testing.T) {
	for _, c := range []struct{ sql, want, fills string }{
		{"drop table a, b cascade", "drop table IF EXISTS a, b cascade", ""},
		{"DROP MATERIALIZED VIEW v", "DROP MATERIALIZED VIEW IF EXISTS v", ""},
		{`drop function"F"(date)`, `drop function IF EXISTS "F"(date)`, ""},
		{"drop table if", "drop table IF EXISTS if", ""},
		{"drop table /* x */ if exists a", "", ""},
		{"create table ep . a as select rank() over (partition by 1)",
			"create UNLOGGED table ep . a as select rank() over (partition by 1)", "ep.a"},
		{`create table if not exists "A"(x int)`, `create UNLOGGED table if not exists "A"(x int)`, `"A"`},
		{"create table a (x int) partition by range (x)", "", "a"},
		{"create temp table a (x int)", "", "a"},
		{"create table pg_temp.a (x int)", "", "pg_temp.a"},
		{"create materialized view a as select 1", "", "a"},
		{"select 1 into table a", "select 1 into UNLOGGED table a", "a"},
		{"select 1 into temp a", "", "a"},
		{"select 1 as into", "", ""},
		{"insert into a (x) values (1)", "", "a"},
		{"with x as (select 1) insert into a table x", "", "a"},
		{"do $$ begin drop table a; create table a (); end $$", "", ""},
	} {
		if c.want == "" {
			c.want = c.sql
		}
		if got := compileOne(t, &messages.Pattern{Extract: c.sql}, nil); oneSpaced(got.SQL) != c.want || got.Fills != c.fills {
			t.Errorf("%s: got %q, filling %q", c.sql, got.SQL, got.Fills)
		}
	}
}

func TestRefusedStatements(t *testing.T) {
	for _, sql := range []string{
		"commit", "COMMIT AND CHAIN", "end", "abort", "begin", "start transaction", "rollback", "savepoint a", "release a",
		"prepare transaction 'a'", "/* select */ commit", "--select\rcommit", "copy t to stdout", "set role postgres", "reset role",
		"set local session authorization postgres", "set transaction isolation level read committed", "alter role x password 'y'",
		"alter system set work_mem = 1", "create extension dblink", "create schema s", "drop owned by x", "drop schema ep",
		"grant all on t to public", "lock t", "listen a", "vacuum", "discard all", "declare c cursor for select 1", "load 'x'",
		"create or replace rule r as on select to t do nothing", "ſelect 1", "/* never closed", `\set x 1`, `select 1 \gexec`,
	} {
		_, err := Compile(&messages.Pattern{Setup: "select 1;\n\n" + sql, Extract: "select 1"}, nil, site)
		if refused, ok := errors.AsType[*StatementError](err); !ok || refused.Place != (Place{Setup, 2, 3}) {
			t.Errorf("%q: got %v", sql, err)
		}
	}
}

func TestANoBreakSpaceIsNamed(t *testing.T) {
	_, err := Compile(&messages.Pattern{Extract: "select\u00a01"}, nil, site)
	if err == nil || !strings.Contains(err.Error(), "no-break space") {
		t.Errorf("got %v", err)
	}
}

func TestTeardownIsListedAndNeverCompiled(t *testing.T) {
	p := &messages.Pattern{Setup: "create temp table t ();", Extract: "\n-- why\nvalues (1);;(select 2)", Teardown: "commit"}
	want := []Statement{
		{Place: Place{Setup, 1, 1}, Kind: "CREATE TABLE", Text: "create temp table t ()"},
		{Place: Place{Extract, 1, 3}, Kind: Query, Text: "values (1)"},
		{Place: Place{Extract, 2, 3}, Kind: Query, Text: "(select 2)"},
		{Place: Place{Teardown, 1, 1}, Kind: "COMMIT", Text: "commit"},
	}
	if got := Statements(p, site); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if compiled, err := Compile(p, nil, site); err != nil || len(compiled) != 3 {
		t.Errorf("got %+v, %v", compiled, err)
	}
}

func TestSubstitution(t *testing.T) {
	params := map[string]messages.Param{"a": {Type: messages.ParamText}, "none": {Type: messages.ParamDate, Optional: true}}
	for sql, want := range map[string]string{
		`select date:'a', f(:'a')::int`:                       `select date E'\u0040org\u0027' , f( E'\u0040org\u0027' )::int`,
		`select date :'none', :'none'::date`:                  `select NULL ::date , NULL ::date`,
		`select ':''a''', $$:'a'$$, ":'a'", x::'a', y[1:'2']`: `select ':''a''', $$:'a'$$, ":'a'", x::'a', y[1:'2']`,
	} {
		if got := compileOne(t, &messages.Pattern{Extract: sql, Params: params},
			messages.Arguments{"a": "@org'"}); oneSpaced(got.SQL) != want {
			t.Errorf("got  %s\nwant %s", got.SQL, want)
		}
	}
	_, err := Compile(&messages.Pattern{Extract: "select\n:'b'", Params: params}, messages.Arguments{"a": ""}, site)
	if err == nil || err.Error() != `extract, statement 1, line 2: parameter "b" is not declared` {
		t.Errorf("got %v", err)
	}
}

func TestArguments(t *testing.T) {
	for kind, c := range map[messages.ParamType]struct{ good, bad []string }{
		messages.ParamText:      {[]string{"", "é'\\"}, []string{"\x00", "\xff"}},
		messages.ParamInteger:   {[]string{"-1", "007"}, []string{"", "1.0", "1_000", "9223372036854775808", "1 or true"}},
		messages.ParamNumeric:   {[]string{"1", "-.5", "1.50e3"}, []string{"", "NaN", "1,5", "1\n", "1e99999"}},
		messages.ParamBoolean:   {[]string{"true", "FALSE"}, []string{"", "maybe", "falſe"}},
		messages.ParamDate:      {[]string{"2024-02-29"}, []string{"2023-02-29", "yesterday", "01/02/2003", "0000-01-01"}},
		messages.ParamTimestamp: {[]string{"2024-01-01 10:00:00.5", "2024-01-01T10:00:00+02:00"}, []string{"now", "2024-01-01T25:00:00"}},
	} {
		p := &messages.Pattern{Params: map[string]messages.Param{"v": {Type: kind}}}
		for _, value := range append(c.good, paramTypes[kind].sample) {
			if err := CheckArguments(p, messages.Arguments{"v": value}); err != nil {
				t.Error(err)
			}
		}
		for _, value := range c.bad {
			if _, refused := errors.AsType[*ParamError](CheckArguments(p, messages.Arguments{"v": value})); !refused {
				t.Errorf("%q passed as %s", value, kind)
			}
		}
	}
	implied := mustLoad(t, "premium-by-state.sql")
	for want, args := range map[string]messages.Arguments{
		`parameter "state" is required (text)`:                  nil,
		`parameter "State" is unknown: the pattern takes state`: {"State": "CT"},
	} {
		if err := CheckArguments(implied, args); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	for want, sql := range map[string]string{
		"more than 10000 statements": strings.Repeat("select;", maxStatements+1),
		"larger than 16 MiB":         "select " + strings.Repeat(":'a',", 1000),
		"no extract statement":       "-- nothing\n;",
	} {
		p := &messages.Pattern{Extract: sql, Params: map[string]messages.Param{"a": {Type: messages.ParamText}}}
		if _,
			err := Compile(p, messages.Arguments{"a": strings.Repeat("x", 100_000)}, site); err == nil || !strings.Contains(err.Error(),
			want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
