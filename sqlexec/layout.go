package sqlexec

import (
	"context"
	_ "embed"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
)

//go:embed sql/layout.sql
var layoutSQL string

// placed is a row of layout.sql: a relation as one snapshot of the catalog has it.
type placed struct {
	OID         uint32
	Name        string
	InBase      bool
	Kind        string
	RowSecurity bool
	Exposed     bool
	// ReadsWhole means that the observer may read every column, withheld and system ones included.
	ReadsWhole bool
	Parents    []uint32
	Version    string
	// Sources are what a view or a materialized view reads.
	Sources []uint32

	children []*placed
}

// The values of pg_class.relkind that matter here.
const (
	kindView             = "v"
	kindMaterializedView = "m"
	kindForeignTable     = "f"
)

// layout is the base schema's relations, and their partitions in any schema.
type layout struct {
	byOID  map[uint32]*placed
	byName map[string]*placed
}

func (o *observer) readLayout(ctx context.Context, q edits.Querier) (*layout, error) {
	rows, _ := q.Query(ctx, layoutSQL, o.base, o.patternRole)
	relations, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[placed])
	l := &layout{byOID: map[uint32]*placed{}, byName: map[string]*placed{}}
	for _, r := range relations {
		l.byOID[r.OID] = r
		if r.InBase {
			l.byName[r.Name] = r
		}
	}
	for _, r := range relations {
		for _, parent := range l.lookUp(r.Parents) {
			parent.children = append(parent.children, r)
		}
	}
	return l, err
}

func (l *layout) lookUp(oids []uint32) []*placed {
	var found []*placed
	for _, oid := range oids {
		if r := l.byOID[oid]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// named passes over names that are no relation's.
func (l *layout) named(names []string) []*placed {
	var found []*placed
	for _, name := range names {
		if r := l.byName[name]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// reach returns start and all that can be reached from it by next, each once.
func reach(start []*placed, next func(*placed) []*placed) []*placed {
	var all []*placed
	seen := map[*placed]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !seen[r] {
			seen[r] = true
			all = append(all, r)
			queue = append(queue, next(r)...)
		}
	}
	return all
}

// family is a table with its partitions and children, at any depth.
func (r *placed) family() []*placed {
	return reach([]*placed{r}, func(member *placed) []*placed { return member.children })
}

// lineage is a table's name, and then those of the tables above it.
func (l *layout) lineage(r *placed) []string {
	var names []string
	for _, above := range reach([]*placed{r}, func(member *placed) []*placed { return l.lookUp(member.Parents) }) {
		names = append(names, above.Name)
	}
	return names
}

// underneath is the named relations and all that a read of them reads.
func (l *layout) underneath(names []string) []*placed {
	return reach(l.named(names), func(r *placed) []*placed {
		if r.Kind == kindView {
			return l.lookUp(r.Sources)
		}
		return r.children
	})
}

// tops drops the views, and the tables whose records another of relations includes.
func (l *layout) tops(relations []*placed) []*placed {
	included := map[uint32]bool{}
	for _, r := range relations {
		included[r.OID] = true
	}
	return slices.DeleteFunc(slices.Clone(relations), func(r *placed) bool {
		return r.Kind == kindView || slices.ContainsFunc(r.Parents, func(parent uint32) bool { return included[parent] })
	})
}

// storedFrom is the tables that the materialized views among relations were made from.
func (l *layout) storedFrom(relations []*placed) []*placed {
	all := reach(relations, func(r *placed) []*placed { return slices.Concat(l.lookUp(r.Sources), r.children) })
	return slices.DeleteFunc(l.tops(all), func(r *placed) bool { return slices.Contains(relations, r) })
}

// versions is equal in two layouts only if the names lead to the same relations, stored in the same files.
func (l *layout) versions(names []string) []string {
	var versions []string
	for _, r := range l.underneath(names) {
		versions = append(versions, r.Version)
	}
	slices.Sort(versions)
	return versions
}
