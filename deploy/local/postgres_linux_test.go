package local_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
)

// parentDirVariable turns the test binary into a program that holds a server in that directory.
const parentDirVariable = "DATACALL_TEST_PARENT_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(parentDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	go func() {
		// The thread ends with this goroutine, which the server must outlive.
		runtime.LockOSThread()
		postgres, err := local.StartPostgres(context.Background(), local.PostgresOptions{Dir: dir})
		if err != nil {
			panic(err)
		}
		fmt.Println(postgres.SuperuserURL())
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestKillingTheParentStopsTheServer(t *testing.T) {
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentDirVariable+"="+dir)
	parent.Stderr = os.Stderr
	_, err := parent.StdinPipe()
	must(t, err)
	output, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	url, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	pid, err := strconv.Atoi(
		localtest.Value[string](t, strings.TrimSpace(url), `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)`))
	must(t, err)
	postmaster, err := unix.PidfdOpen(pid, 0)
	must(t, err)
	defer func() { _ = unix.Close(postmaster) }()

	must(t, parent.Process.Kill())
	wantError(t, parent.Wait(), "killed")
	const patienceMillis = 60_000
	exited, err := 0, error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		exited, err = unix.Poll([]unix.PollFd{{Fd: int32(postmaster), Events: unix.POLLIN}}, patienceMillis)
	}
	if exited != 1 {
		t.Fatalf("the server outlived its parent (%v)", err)
	}
	startWithHDS(t, dir)
}

func TestPrivateDirectoriesStayPrivate(t *testing.T) {
	private := filepath.Join(t.TempDir(), "private")
	must(t, os.Mkdir(private, 0o700))
	dir := filepath.Join(private, "stack")
	postgres, err := local.StartPostgres(t.Context(), local.PostgresOptions{Dir: dir, Durable: true})
	must(t, err)
	defer func() { must(t, postgres.Stop()) }()
	if fsync := localtest.Value[string](t, postgres.SuperuserURL(), `SHOW fsync`); fsync != "on" {
		t.Errorf("fsync is %s on a durable server", fsync)
	}
	for path, want := range map[string]os.FileMode{private: 0o700, dir: 0o700, filepath.Join(dir, "passwords", "postgres"): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
}
