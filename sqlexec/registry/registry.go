// Package registry reads what an HDS records of its packs and tables. A carrier's own edits and
// nil periods are in the ledger, and the rest is JSON documents in Postgres's catalog.
//
// A document is the comment of an empty function in the ledger's schema. So every role can read it, in its
// own snapshot and with no right to any table, and only those who may create objects there can write one.
package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/packs"
)

// Kind is a kind of document. The function's name is the kind, an underscore and the document's name.
type Kind string

// The kinds. A pack has one of each of the first three, so that no reader pays for what it does not need.
const (
	KindPack     Kind = "pack"
	KindTables   Kind = "tables"
	KindRules    Kind = "rules"
	KindSubjects Kind = "subjects"
	KindWithheld Kind = "withheld"
)

// Querier is a connection, a transaction or a pool.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// ReadSQL is a query for the text of each document of a kind, oldest first.
func (k Kind) ReadSQL() string {
	return fmt.Sprintf(`SELECT description
		FROM pg_catalog.pg_proc AS document
		JOIN pg_catalog.pg_description ON (objoid, classoid) = (document.oid, document.tableoid)
		WHERE proname LIKE E'%s\\_%%' AND pronamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = 'datacall')
		ORDER BY document.oid`, k)
}

// read returns the documents of a kind, oldest first.
func read[Document any](ctx context.Context, q Querier, kind Kind) ([]Document, error) {
	rows, _ := q.Query(ctx, "SELECT description::pg_catalog.json FROM ("+kind.ReadSQL()+") AS documents")
	return pgx.CollectRows(rows, pgx.RowTo[Document])
}

// Packs returns the installed packs.
func Packs(ctx context.Context, q Querier) (packs.Installed, error) {
	return read[packs.Summary](ctx, q, KindPack)
}

// Rules returns the rules of the installed packs, each after those that it calls.
func Rules(ctx context.Context, q Querier) ([]packs.Rule, error) {
	rules, err := read[[]packs.Rule](ctx, q, KindRules)
	return slices.Concat(rules...), err
}

// Tables returns the tables of the installed packs.
func Tables(ctx context.Context, q Querier) ([]packs.Table, error) {
	tables, err := read[[]packs.Table](ctx, q, KindTables)
	return slices.Concat(tables...), err
}

// Withheld returns, by table, the columns that were withheld when the table was last taken from patterns.
func Withheld(ctx context.Context, q Querier) (map[string][]string, error) {
	documents, err := read[map[string][]string](ctx, q, KindWithheld)
	withheld := map[string][]string{}
	for _, document := range documents {
		maps.Copy(withheld, document)
	}
	return withheld, err
}
