package totals

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// Load takes a file's totals, all or none. Each replaces the one of its account and period.
// One that has neither another amount nor another tolerance is left as it is, with its accepted difference.
func (s *Service) Load(ctx context.Context, by model.Caller, file model.Upload, options model.TotalsOptions) (*model.TotalsLoaded, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	if file.Body == nil {
		return nil, model.Invalid("the request has no file")
	}
	if err := options.Tolerance.Check(); err != nil {
		return nil, model.Invalid("%v", err)
	}
	settings, err := loads.ParseFileOptions(options.Read, loads.FileOptions{})
	if err != nil {
		return nil, err
	}
	lines, err := s.knownLines(ctx)
	if err != nil {
		return nil, err
	}
	hashed := loads.NewHashedFile(file.Body)
	totals, ignored, err := readFile(model.Upload{Name: file.Name, Body: hashed}, settings, lines)
	if err != nil {
		return nil, loads.Explain(err)
	}
	loaded := &model.TotalsLoaded{Ignored: ignored}
	loaded.SHA256, err = hashed.Sum()
	if err != nil {
		return nil, err
	}
	name := strings.ReplaceAll(strings.ToValidUTF8(file.Name, "\uFFFD"), "\x00", "\uFFFD")
	shared := books.Total{Tolerance: options.Tolerance, File: name, SHA256: loaded.SHA256, LoadedBy: by.Name}
	return loaded, s.change(ctx, func(conn *pgx.Conn) error { return store(ctx, conn, totals, shared, loaded) })
}

// knownLines has the shipped lines even where their packs are not installed, since one file of totals may cover them all.
func (s *Service) knownLines(ctx context.Context) ([]string, error) {
	definitions, err := registry.Definitions(ctx, s.ledger.Pool())
	lines := []string{"auto", "homeowners"}
	for _, table := range slices.AppendSeq(slices.Collect(maps.Values(definitions.Packed)), maps.Values(definitions.Own)) {
		if table.Totals != nil {
			lines = append(lines, table.Totals.Line)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines), err
}

// store gives each total the tolerance, file and person of shared.
func store(ctx context.Context, conn *pgx.Conn, totals []books.Total, shared books.Total, loaded *model.TotalsLoaded) error {
	_, err := conn.Exec(ctx, `CREATE TEMP TABLE incoming_totals (
		company_code text, state text, line text, measure text, period text, amount text, file_line bigint) ON COMMIT DROP`)
	if err != nil {
		return err
	}
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"pg_temp", "incoming_totals"}, append(slices.Clone(columns), "file_line"),
		pgx.CopyFromSlice(len(totals), func(i int) ([]any, error) {
			t := &totals[i]
			return []any{t.Company, t.State, t.Line, t.Period, string(t.Measure), t.Amount, t.FileLine}, nil
		}))
	if err != nil {
		return err
	}
	replaced, err := conn.Exec(ctx, `UPDATE book_totals AS t SET (ended_by, ended_at) = ($2, now()) FROM pg_temp.incoming_totals AS s
		WHERE ended_at IS NULL AND (t.amount, t.tolerance) <> (s.amount::numeric, $1)
			AND (t.company_code, t.state, t.line, t.measure, t.period) = (s.company_code, s.state, s.line, s.measure, s.period)`,
		pgx.QueryExecModeExec, string(shared.Tolerance), shared.LoadedBy)
	if err != nil {
		return err
	}
	written, err := conn.Exec(ctx, `INSERT INTO book_totals
			(company_code, state, line, measure, period, amount, file_line, tolerance, loaded_by, file, sha256)
		SELECT company_code, state, line, measure, period, amount::numeric, file_line, $1, $2, $3, $4
		FROM pg_temp.incoming_totals AS s WHERE NOT EXISTS (SELECT FROM book_totals AS t WHERE ended_at IS NULL
			AND (t.company_code, t.state, t.line, t.measure, t.period) = (s.company_code, s.state, s.line, s.measure, s.period))
		ORDER BY file_line`, pgx.QueryExecModeExec, string(shared.Tolerance), shared.LoadedBy, shared.File, shared.SHA256)
	if err != nil {
		return err
	}
	loaded.Replaced = replaced.RowsAffected()
	loaded.Added = written.RowsAffected() - loaded.Replaced
	loaded.Unchanged = int64(len(totals)) - written.RowsAffected()
	var inForce int
	if err := conn.QueryRow(ctx, `SELECT count(*) FROM book_totals WHERE ended_at IS NULL`).Scan(&inForce); err != nil {
		return err
	}
	if inForce > maxTotals {
		return errTooMany
	}
	return nil
}
