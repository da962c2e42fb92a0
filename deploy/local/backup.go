package local

import (
	"context"
	"os"
	"path/filepath"
)

// Backup copies the running server into dir, for [StartPostgres] to start from.
// That server has the same roles and passwords, and the data as it is now.
func (p *Postgres) Backup(ctx context.Context, dir string) error { return p.copyTo(ctx, dir) }

// BackupAsStandby is [Postgres.Backup] for a server that is to follow this one, until it is promoted.
func (p *Postgres) BackupAsStandby(ctx context.Context, dir string) error {
	return p.copyTo(ctx, dir, "--write-recovery-conf")
}

func (p *Postgres) copyTo(ctx context.Context, dir string, options ...string) error {
	target := cluster{dir: dir, binDir: p.cluster.binDir}
	if err := os.CopyFS(filepath.Join(dir, "passwords"), os.DirFS(filepath.Join(p.dir.path, "passwords"))); err != nil {
		return err
	}
	if err := os.Mkdir(target.dataDir(), 0o700); err != nil {
		return err
	}
	args := []string{"--dbname", p.SuperuserURL(), "--pgdata", dataDirArgument, "--checkpoint", "fast", "--no-sync", "--no-manifest"}
	return target.run(ctx, "pg_basebackup", target.dataDir(), append(args, options...), "")
}
