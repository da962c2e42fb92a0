package survey

import (
	"context"
	_ "embed"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/registry"
)

//go:embed layout.sql
var layoutSQL string

// Relation is a row of layout.sql: a relation as one snapshot of the catalog has it.
type Relation struct {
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

	children []*Relation
}

// The values of pg_class.relkind that matter here.
const (
	kindView             = "v"
	kindMaterializedView = "m"
	kindForeignTable     = "f"
)

// Layout is the base schema's relations, and their partitions in any schema.
type Layout struct {
	ByOID  map[uint32]*Relation
	ByName map[string]*Relation
}

// PresentLayout reads the catalog as it is now, whatever a run's snapshot has.
func (o *Observer) PresentLayout(ctx context.Context) (now *Layout, err error) {
	err = o.use(ctx, func(conn *pgx.Conn) error {
		now, err = o.readLayout(ctx, conn)
		return err
	})
	return now, err
}

func (o *Observer) readLayout(ctx context.Context, q registry.Querier) (*Layout, error) {
	rows, _ := q.Query(ctx, layoutSQL, o.base, o.patternRole)
	relations, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[Relation])
	l := &Layout{ByOID: map[uint32]*Relation{}, ByName: map[string]*Relation{}}
	for _, r := range relations {
		l.ByOID[r.OID] = r
		if r.InBase {
			l.ByName[r.Name] = r
		}
	}
	for _, r := range relations {
		for _, parent := range l.lookUp(r.Parents) {
			parent.children = append(parent.children, r)
		}
	}
	return l, err
}

func (l *Layout) lookUp(oids []uint32) []*Relation {
	var found []*Relation
	for _, oid := range oids {
		if r := l.ByOID[oid]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// Named passes over names that are no relation's.
func (l *Layout) Named(names []string) []*Relation {
	var found []*Relation
	for _, name := range names {
		if r := l.ByName[name]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// reach returns start and all that can be reached from it by next, each once.
func reach(start []*Relation, next func(*Relation) []*Relation) []*Relation {
	var all []*Relation
	seen := map[*Relation]bool{}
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
func (r *Relation) family() []*Relation {
	return reach([]*Relation{r}, func(member *Relation) []*Relation { return member.children })
}

// Lineage is a table's name, and then those of the tables above it.
func (l *Layout) Lineage(r *Relation) []string {
	var names []string
	for _, above := range reach([]*Relation{r}, func(member *Relation) []*Relation { return l.lookUp(member.Parents) }) {
		names = append(names, above.Name)
	}
	return names
}

// Underneath is the named relations and all that a read of them reads.
func (l *Layout) Underneath(names []string) []*Relation {
	return reach(l.Named(names), func(r *Relation) []*Relation {
		if r.Kind == kindView {
			return l.lookUp(r.Sources)
		}
		return r.children
	})
}

// tops drops the views, and the tables whose records another of relations includes.
func (l *Layout) tops(relations []*Relation) []*Relation {
	included := map[uint32]bool{}
	for _, r := range relations {
		included[r.OID] = true
	}
	return slices.DeleteFunc(slices.Clone(relations), func(r *Relation) bool {
		return r.Kind == kindView || slices.ContainsFunc(r.Parents, func(parent uint32) bool { return included[parent] })
	})
}

// storedFrom is the tables that the materialized views among relations were made from.
func (l *Layout) storedFrom(relations []*Relation) []*Relation {
	all := reach(relations, func(r *Relation) []*Relation { return slices.Concat(l.lookUp(r.Sources), r.children) })
	return slices.DeleteFunc(l.tops(all), func(r *Relation) bool { return slices.Contains(relations, r) })
}

// Versions is equal in two layouts only if the names lead to the same relations, stored in the same files.
func (l *Layout) Versions(names []string) []string {
	var versions []string
	for _, r := range l.Underneath(names) {
		versions = append(versions, r.Version)
	}
	slices.Sort(versions)
	return versions
}
