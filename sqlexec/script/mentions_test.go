package script

import (
	"slices"
	"testing"

	"github.com/datacall/datacall/messages"
)

func TestRedirect(t *testing.T) {
	for sql, want := range map[string]string{
		`select base.t.c from"base"."t", BASE . T`:              `select pg_temp.t.c from pg_temp."t", pg_temp . T`,
		`select from base.u, other.t, base.f(1)`:                `select from base.u, other.t, base.f(1)`,
		`select 'from base.t', $$from base.t$$ /* base.t */, 1`: `select 'from base.t', $$from base.t$$ /* base.t */, 1`,
		`do $$ x := 'base.t'; execute 'table base.t' $$`:        `do $$ x := 'base.t'; execute 'table pg_temp.t' $$`,
		`do $$ table base.t $$`:                                 `do $$ table pg_temp.t $$`,
		`create function f() as 'select ''a'' from base.t'`:     `create function f() as 'select ''a'' from pg_temp.t'`,
	} {
		got := compileOne(t, &messages.Pattern{Extract: sql}, nil).Redirect("base", map[string]bool{"t": true})
		if oneSpaced(got.SQL) != want {
			t.Errorf("got  %s\nwant %s", got.SQL, want)
		}
	}
}

func TestMentions(t *testing.T) {
	s := compileOne(t, &messages.Pattern{Extract: `create function ep.F(a int) returns int as $$
		select g(1), c, ep.H(2) from t, base."U" join rows(1) on true $$`}, nil)
	if got := s.Sources(); !slices.Equal(got, []Name{{"", "t"}, {"base", "U"}}) {
		t.Errorf("sources %v", got)
	}
	if called, defined := s.Functions(); !slices.Equal(called, []string{"g", "h", "rows"}) || defined != "f" {
		t.Errorf("calls %v, defines %s", called, defined)
	}
}
