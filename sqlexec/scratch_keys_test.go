package sqlexec

import (
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/session"
)

func TestLoggedScratchTablesCanHaveForeignKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, session.Limits{})
	const (
		parents = `create table region (id int primary key); create table other (id int);
			create table state (id int primary key, region int references region);`
		persistence = `select relname, relpersistence from pg_class where relname in ('other', 'region', 'state') order by 1`
	)
	for _, child := range []string{
		`create table fact (state int references state) partition by list (state); create table rest partition of fact default`,
		`create table fact (state int) partition by list (state); alter table fact add foreign key (state) references openidl_ep.state`,
		`do $$ begin create table fact (state int references state); end $$`,
	} {
		f.expect(t, &messages.Pattern{Setup: parents + child, Extract: persistence}, nil, "other|u", "region|p", "state|p")
	}
	f.expect(t, &messages.Pattern{Setup: parents, Extract: persistence}, nil, "other|u", "region|u", "state|u")
}
