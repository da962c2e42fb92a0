package local_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

// takenPort returns a loopback port that stays in use until the test ends.
func takenPort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}

func startWithHDS(t *testing.T, dir string) (*local.Postgres, *local.Database) {
	t.Helper()
	postgres, err := local.StartPostgres(t.Context(), local.PostgresOptions{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, postgres.Stop()) })
	db, err := postgres.CreateHDS(t.Context(), "my hds")
	must(t, err)
	return postgres, db
}

func TestDataOutlivesCrashRestartAndStop(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a dir's name")
	postgres, db := startWithHDS(t, dir)
	localtest.Exec(t, db.AdminURL, `CREATE TABLE openidl_base.agent (name text)`)
	localtest.Exec(t, db.WorkerURL, `INSERT INTO openidl_base.agent VALUES ('Zoë')`)
	wantData := func() {
		t.Helper()
		if length := localtest.Value[int](t, db.WorkerURL, `SELECT length(name) FROM openidl_base.agent`); length != 3 {
			t.Errorf("the name has %d characters, want 3", length)
		}
	}

	must(t, postgres.Crash())
	_, err := pgx.Connect(t.Context(), db.WorkerURL)
	wantError(t, err, "refused")
	must(t, postgres.Start(t.Context()))
	wantData()

	must(t, postgres.Restart(t.Context()))
	wantData()

	_, err = local.StartPostgres(t.Context(), local.PostgresOptions{Dir: dir})
	if !errors.Is(err, local.ErrDirInUse) {
		t.Errorf("a second start: got %v, want ErrDirInUse", err)
	}
	wantData()

	must(t, postgres.Stop())
	wantError(t, postgres.Start(t.Context()), "stopped for good")
	_, err = local.StartPostgres(t.Context(), local.PostgresOptions{Dir: dir, Port: takenPort(t)})
	wantError(t, err, "could not bind")

	_, db = startWithHDS(t, dir)
	wantData()
}

func TestOnlyLoopbackClientsWithThePasswordGetIn(t *testing.T) {
	postgres := localtest.NewPostgres(t)
	listening := localtest.Value[string](t, postgres.SuperuserURL(),
		`SELECT current_setting('listen_addresses') || current_setting('unix_socket_directories')`)
	if listening != "127.0.0.1" {
		t.Errorf("the server listens on %q", listening)
	}
	_, err := pgx.Connect(t.Context(), postgres.SuperuserURL()+"&password=wrong")
	wantError(t, err, "password authentication failed")
}

func TestMissingBinariesSayHowToInstall(t *testing.T) {
	t.Setenv(local.BinDirVariable, t.TempDir())
	_, err := local.StartPostgres(t.Context(), local.PostgresOptions{Dir: t.TempDir()})
	wantError(t, err, "apt-get install postgresql")
}

func TestDataOfAnotherVersionIsRefused(t *testing.T) {
	installed := localtest.NewPostgres(t).BinDir()
	t.Setenv(local.BinDirVariable, installed)
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "data"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("12\n"), 0o600))
	_, err := local.StartPostgres(t.Context(), local.PostgresOptions{Dir: dir})
	wantError(t, err, "data that version 12 wrote")
}
