package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	superuser           = "postgres"
	maintenanceDatabase = "postgres"
	logTailLength       = 2000
	// dataDirArgument is replaced by the data directory's path, for a program that does not read PGDATA.
	dataDirArgument = "$PGDATA"
)

// cluster is the files of a Postgres server and the programs that work on them.
type cluster struct {
	dir     string
	binDir  string
	durable bool
}

func (c cluster) dataDir() string { return filepath.Join(c.dir, "data") }
func (c cluster) logFile() string { return filepath.Join(c.dir, "postgres.log") }

// major is the version that wrote the data, or 0 before there is any.
func (c cluster) major() (int, error) {
	written, err := os.ReadFile(filepath.Join(c.dataDir(), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(written)))
}

// create runs initdb beside the data directory and then moves the result into
// place, so that an interrupted first start leaves no half-made cluster.
func (c cluster) create(ctx context.Context, password string) error {
	unfinished := c.dataDir() + ".initdb"
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := os.Mkdir(unfinished, 0o700); err != nil {
		return err
	}
	args := []string{
		"--username", superuser, "--auth-local", "reject", "--auth-host", "scram-sha-256", "--encoding", "UTF8", "--locale", "C",
	}
	if !c.durable {
		args = append(args, "--no-sync")
	}
	if err := c.run(ctx, "initdb", unfinished, args, ""); err != nil {
		return err
	}
	// Single-user mode takes the password on standard input, where initdb would
	// need a file that the server's account can reach.
	setPassword := fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'\n", superuser, password)
	singleUser := []string{"--single", "-c", "exit_on_error=on", "-c", "log_min_error_statement=panic"}
	if !c.durable {
		singleUser = append(singleUser, "-F")
	}
	if err := c.run(ctx, "postgres", unfinished, append(singleUser, maintenanceDatabase), setPassword); err != nil {
		return err
	}
	return os.Rename(unfinished, c.dataDir())
}

// run launches a program and waits for it to succeed.
func (c cluster) run(ctx context.Context, program, dataDir string, args []string, input string) error {
	child, err := c.launch(program, dataDir, args, strings.NewReader(input))
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return errors.Join(ctx.Err(), child.stop(fastShutdown))
	case <-child.exited:
	}
	if child.err != nil {
		return c.explain(fmt.Errorf("%s: %w", program, child.err))
	}
	return nil
}

// serve starts the postmaster, with settings for a small machine that takes bulk loads.
func (c cluster) serve(port int) (*process, error) {
	settings := []string{
		"listen_addresses=" + loopback, "port=" + strconv.Itoa(port), "unix_socket_directories=",
		"max_connections=400", "shared_buffers=256MB", "work_mem=16MB", "maintenance_work_mem=256MB",
		"max_wal_size=4GB", "checkpoint_timeout=15min", "timezone=UTC",
		// Parallel queries draw on this before /dev/shm, which is small in a container.
		"min_dynamic_shared_memory=32MB",
	}
	if !c.durable {
		settings = append(settings, "fsync=off", "full_page_writes=off")
	}
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return c.launch("postgres", c.dataDir(), args, nil)
}

// launch starts one of Postgres's programs on a data directory. Its output replaces the log.
func (c cluster) launch(program, dataDir string, args []string, input io.Reader) (*process, error) {
	data, err := os.Open(dataDir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = data.Close() }()
	log, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(filepath.Join(c.binDir, program), args...)
	cmd.Stdin = input
	cmd.Stdout = log
	cmd.Stderr = log
	// Settings meant for the user's own server must not reach this one, and we read its messages in English.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PG") }), "LC_ALL=C")
	dataPath, err := confine(cmd, data)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, "PGDATA="+dataPath)
	if at := slices.Index(cmd.Args, dataDirArgument); at >= 0 {
		cmd.Args[at] = dataPath
	}
	child, err := spawn(cmd)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: under root the server runs on an unprivileged account, which must be able to reach its programs; %s",
			err, installHint)
	}
	return child, err
}

// explain adds the end of the log to err.
func (c cluster) explain(err error) error {
	log, readErr := os.ReadFile(c.logFile())
	if readErr != nil {
		return errors.Join(err, readErr)
	}
	return fmt.Errorf("%w; %s ends:\n%s", err, c.logFile(), strings.TrimSpace(string(log[max(0, len(log)-logTailLength):])))
}

// ready reads the postmaster's status from its pid file, as pg_ctl does.
// Probing the port instead could reach another program that holds it.
func (c cluster) ready(postmaster *process) bool {
	const pidLine, statusLine = 0, 7
	content, err := os.ReadFile(filepath.Join(c.dataDir(), "postmaster.pid"))
	lines := strings.Split(string(content), "\n")
	return err == nil && len(lines) > statusLine &&
		strings.TrimSpace(lines[pidLine]) == strconv.Itoa(postmaster.cmd.Process.Pid) && strings.TrimSpace(lines[statusLine]) == "ready"
}
