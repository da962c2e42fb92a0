package registry

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/books"
)

// Totals lists the general ledger's totals that are in force, in order. It needs the tables of worker/totals.
func Totals(ctx context.Context, q Querier) ([]books.Total, error) {
	rows, _ := q.Query(ctx, `SELECT id, company_code, state, line, measure, period, amount::text, tolerance,
			file, file_line, sha256, loaded_by, loaded_at, (
				SELECT json_build_object('difference', difference::text, 'reason', reason, 'by', accepted_by, 'at', accepted_at)
				FROM datacall.book_acceptances AS acceptance WHERE total = book_totals.id ORDER BY acceptance.id DESC LIMIT 1)
		FROM datacall.book_totals WHERE ended_at IS NULL ORDER BY company_code, state, line, measure, period`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[books.Total])
}
