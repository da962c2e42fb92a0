package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"

	"github.com/datacall/datacall/sqlexec/hds"
)

// BinDirVariable names the environment variable that says where initdb and postgres are.
const BinDirVariable = "DATACALL_POSTGRES_BIN"

const installHint = "install Postgres 15 to 18 (apt-get install postgresql, dnf install postgresql-server or " +
	"brew install postgresql@18), or set " + BinDirVariable + " to the directory that holds initdb and postgres"

// packagedBinDirs are where Debian, RPM, Homebrew and the desktop installers put a server.
var packagedBinDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

var majorInVersionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// binaries is a Postgres installation. release ends the lease on a downloaded one.
type binaries struct {
	dir     string
	release func() error
}

func installedAt(dir string) binaries {
	return binaries{dir: dir, release: func() error { return nil }}
}

// findBinaries prefers an installed Postgres to a download. Existing data needs
// the major version that wrote it; dataMajor is 0 where there is none.
func findBinaries(ctx context.Context, dataMajor int) (binaries, error) {
	if chosen := os.Getenv(BinDirVariable); chosen != "" {
		dir, err := filepath.Abs(chosen)
		if err == nil {
			err = checkBinDir(ctx, dir, dataMajor)
		}
		if err != nil {
			return binaries{}, fmt.Errorf("%s=%s: %w; %s", BinDirVariable, chosen, err, installHint)
		}
		return installedAt(dir), nil
	}
	for _, dir := range candidateBinDirs(ctx) {
		if checkBinDir(ctx, dir, dataMajor) == nil {
			return installedAt(dir), nil
		}
	}
	downloaded, err := download(ctx, embeddedpostgres.DownloadProvider{CacheDir: downloadCache()}, dataMajor)
	if err != nil {
		return binaries{}, fmt.Errorf("no suitable Postgres is installed, and downloading one failed: %w; %s", err, installHint)
	}
	return downloaded, nil
}

func candidateBinDirs(ctx context.Context) []string {
	var dirs []string
	if onPath, err := exec.LookPath("postgres"); err == nil {
		// The link's target has the other programs beside it, which the link may not.
		if target, err := filepath.EvalSymlinks(onPath); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	if configured, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(configured)))
	}
	for _, pattern := range packagedBinDirs {
		matches, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

func checkBinDir(ctx context.Context, dir string, dataMajor int) error {
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return err
	}
	line, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return err
	}
	match := majorInVersionLine.FindSubmatch(line)
	if match == nil {
		return fmt.Errorf("postgres --version printed %q", line)
	}
	major, err := strconv.Atoi(string(match[1]))
	switch {
	case err != nil:
		return err
	case major < hds.OldestPostgres || major > hds.NewestPostgres:
		return fmt.Errorf("version %d is not supported", major)
	case dataMajor != 0 && major != dataMajor:
		return fmt.Errorf("version %d cannot open data that version %d wrote", major, dataMajor)
	}
	return nil
}
