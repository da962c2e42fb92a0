package ledger

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrate applies the numbered files under migrations/ in files. Each owner
// has its own numbering. Workers that start together take turns.
func (l *Ledger) Migrate(ctx context.Context, owner string, files fs.FS) error {
	files, err := fs.Sub(files, "migrations")
	if err != nil {
		return err
	}
	// A table, since a pattern could take any advisory lock.
	locker, err := lock.NewPostgresTableLocker(lock.WithTableName("migration_lock"), lock.WithTableLockTimeout(50*time.Millisecond, 12000))
	if err != nil {
		return err
	}
	db := stdlib.OpenDB(*l.long.Config().ConnConfig)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(owner+"_migrations"), goose.WithLocker(locker), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the %s tables: %w", owner, err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("the %s tables are at version %d, and this datacall knows only %d: upgrade it", owner, current, known)
	}
	return err
}
