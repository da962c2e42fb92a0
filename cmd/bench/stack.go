package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker/client"
)

// bench is `datacall dev --auto` with durable commits, and a worker in a process
// of its own so that its memory can be read.
type bench struct {
	ctx        context.Context
	seed       uint64
	rows, runs int
	peers      bool

	dir         string
	dev, worker *exec.Cmd
	org         string
	nats        *nats.Conn
	node        *node.Client
	api         *client.Client
	// calls numbers the call ids.
	calls atomic.Int64
	// awaited has a channel for each manifest's subject, to close when it arrives.
	awaited sync.Map
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) start() {
	b.dir = must(os.MkdirTemp("", "datacall-bench-"))
	b.output(exec.Command("go", "-C", "../..", "build", "-o", b.path("datacall"), "./cmd/datacall"))
	b.dev = b.background("dev", "--dir", b.path("stack"), "--auto", "--no-worker")
	var env []byte
	b.await(func() (err error) {
		env, err = os.ReadFile(b.path("stack/env"))
		return err
	})
	for line := range strings.Lines(string(env)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		check(os.Setenv(name, strings.Trim(value, "'\n")))
	}
	check(os.Setenv("PGOPTIONS", "-c search_path=openidl_base,openidl_ep -c client_min_messages=warning"))
	connection := streams.Connection{URL: os.Getenv("DATACALL_NATS_URL")}
	b.org = os.Getenv("DATACALL_ORG")
	b.nats = must(connection.Connect("bench"))
	b.node = must(node.Connect(connection, streams.Settings{}))
	b.api = must(client.New(os.Getenv("DATACALL_API_URL"), os.Getenv("DATACALL_TOKEN"), ""))
	b.watchManifests()
	b.restartWorker()
}

func (b *bench) background(args ...string) *exec.Cmd {
	cmd := b.datacall(args...)
	cmd.Stderr = must(os.Create(b.path(args[0] + ".log")))
	check(cmd.Start())
	return cmd
}

func end(cmd *exec.Cmd) {
	if cmd != nil {
		_ = errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
	}
}

func (b *bench) stop() {
	if b.node != nil {
		b.node.Close()
		b.nats.Close()
	}
	end(b.worker)
	end(b.dev)
	os.RemoveAll(b.dir)
}

// restartWorker also starts its peak memory afresh.
func (b *bench) restartWorker(settings ...string) {
	end(b.worker)
	// The watch for stale results would run earlier calls again, beside the work that is being timed.
	b.worker = b.background(append([]string{"worker", "-o", "calls.recheck_interval=24h"}, settings...)...)
	b.await(func() error {
		_, err := b.api.Carrier(b.ctx)
		return err
	})
}

func (b *bench) workerPeak() int64 { return peakMemory(b.worker.Process) }

func (b *bench) await(ready func() error) {
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if err := ready(); err == nil || b.ctx.Err() != nil || time.Now().After(deadline) {
			check(err)
			return
		}
	}
}

func (b *bench) datacall(args ...string) *exec.Cmd {
	cmd := exec.Command(b.path("datacall"), args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), "PGOPTIONS=")
	return cmd
}

func (b *bench) psql(commands ...string) *exec.Cmd {
	args := []string{"-XqAt", "-v", "ON_ERROR_STOP=1", os.Getenv("DATACALL_ADMIN_URL")}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	return exec.CommandContext(b.ctx, "psql", args...)
}

func (b *bench) value(sql ...string) string { return strings.TrimSpace(b.output(b.psql(sql...))) }

// run takes exit code 3, done with records left out, as success. It returns the peak memory.
func (b *bench) run(cmd *exec.Cmd, stdout io.Writer) int64 {
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	check(cmd.Start())
	peak := watchMemory(cmd.Process)
	if err := cmd.Wait(); err != nil && (cmd.ProcessState.ExitCode() != 3 || cmd.Path != b.path("datacall")) {
		check(fmt.Errorf("%s: %w\n%.2000s", filepath.Base(cmd.Path), err, &stderr))
	}
	return peak()
}

func (b *bench) output(cmd *exec.Cmd) string {
	var stdout strings.Builder
	b.run(cmd, &stdout)
	return stdout.String()
}

func (b *bench) runTo(name string, cmd *exec.Cmd) int64 {
	file := must(os.Create(b.path(name)))
	defer file.Close()
	return b.run(cmd, file)
}

func (b *bench) write(name string, content func(io.Writer) error) string {
	file := must(os.Create(b.path(name)))
	check(errors.Join(content(file), file.Close()))
	return file.Name()
}

func (b *bench) writeText(name, text string) string {
	check(os.WriteFile(b.path(name), []byte(text), 0o600))
	return b.path(name)
}

// wideFile is the CSV file of 16 mixed columns.
func (b *bench) wideFile() string {
	if _, err := os.Stat(b.path("wide.csv")); err != nil {
		b.write("wide.csv", sample.Wide{Seed: b.seed, Rows: b.rows}.WriteCSV)
	}
	return b.path("wide.csv")
}
