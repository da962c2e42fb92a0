// Package inventory tells the node what patterns can use in a store, and tells an author what a pattern would miss there.
// It reads only the catalog, so nothing in it comes from the data, from loads or from the ledger's calls.
package inventory

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/sqlexec/registry"
)

// Source is a store to describe.
type Source struct {
	Schemas     hds.Schemas
	PatternRole string
	// ListOwn adds the packs, tables and columns that do not ship with datacall.
	ListOwn bool
}

const readableColumns = `SELECT relname::text, array_agg(attname::text ORDER BY attnum),
		array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
	FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
	WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) AND relkind IN ('r', 'p', 'v', 'm', 'f')
		AND NOT relispartition AND attnum > 0 AND NOT attisdropped AND has_column_privilege($2::name, attrelid, attnum, 'SELECT')
	GROUP BY relname ORDER BY relname`

// Read describes the store as it is now.
func (s Source) Read(ctx context.Context, q registry.Querier) (*messages.Store, error) {
	store := &messages.Store{Packs: []messages.StorePack{}, Tables: []messages.StoreTable{}, OwnListed: s.ListOwn}
	version := pgx.Identifier{s.Schemas.Patterns, "hds_version"}.Sanitize()
	if err := q.QueryRow(ctx, "SELECT "+version+"()").Scan(&store.HDSVersion); err != nil {
		return nil, err
	}
	installed, err := registry.Packs(ctx, q)
	if err != nil {
		return nil, err
	}
	rules, err := registry.Rules(ctx, q)
	if err != nil {
		return nil, err
	}
	exposed, err := s.exposedTables(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, pack := range installed {
		if pack.Shipped || s.ListOwn {
			store.Packs = append(store.Packs, describePack(pack, exposed, rules))
		}
	}
	for _, table := range exposed {
		hasTable := func(pack packs.Summary) bool { return slices.Contains(pack.Tables, table.Name) }
		if s.ListOwn && !slices.ContainsFunc(installed, hasTable) {
			store.Tables = append(store.Tables, table)
		}
	}
	return store, nil
}

func (s Source) exposedTables(ctx context.Context, q registry.Querier) ([]messages.StoreTable, error) {
	rows, _ := q.Query(ctx, readableColumns, s.Schemas.Base, s.PatternRole)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (messages.StoreTable, error) {
		table := messages.StoreTable{Columns: []messages.Column{}}
		var names, types []string
		err := row.Scan(&table.Name, &names, &types)
		for i, name := range names {
			if s.ListOwn || shipsColumn(table.Name, name) {
				table.Columns = append(table.Columns, messages.Column{Name: name, Type: types[i]})
			}
		}
		return table, err
	})
}

// shippedTable returns the table of that name in a pack that ships, and the pack's name. The table is nil if there is none.
func shippedTable(name string) (*packs.Table, string) {
	for _, pack := range packs.Shipped() {
		for i := range pack.Tables {
			if pack.Tables[i].Name == name {
				return &pack.Tables[i], pack.Name
			}
		}
	}
	return nil, ""
}

func shipsColumn(tableName, name string) bool {
	table, _ := shippedTable(tableName)
	if table == nil {
		return false
	}
	isGenerated := name == "id" && len(table.Key) == 0
	return isGenerated || slices.ContainsFunc(table.Columns, func(c packs.Column) bool { return c.Name == name })
}

func describePack(pack packs.Summary, exposed []messages.StoreTable, rules []packs.Rule) messages.StorePack {
	described := messages.StorePack{Name: pack.Name, Version: pack.Version, Tables: []messages.StoreTable{}, Rules: []messages.StoreRule{}}
	for _, table := range exposed {
		if slices.Contains(pack.Tables, table.Name) {
			described.Tables = append(described.Tables, table)
		}
	}
	for _, rule := range rules {
		if rule.Pack == pack.Name {
			listed := messages.StoreRule{Function: rule.Function, Signature: rule.Signature, Wording: rule.Wording}
			described.Rules = append(described.Rules, listed)
		}
	}
	return described
}
