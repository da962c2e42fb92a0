package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// usualAndTenfold gives a size that users bring, then ten times it. usual is for the default -rows.
func (b *bench) usualAndTenfold(usual int) []int {
	usual = max(1, usual*b.rows/1_000_000)
	return []int{usual, 10 * usual}
}

// command is a contender that leaves what it prints in got.out, for any check that follows.
func (b *bench) command(after func(), args ...string) contender {
	return contender{name: fmt.Sprintf("datacall %.41s", strings.Join(args, " ")), after: after, run: func() int64 {
		b.runTo("got.out", b.datacall(args...))
		return b.workerPeak()
	}}
}

// floor is a contender that leaves what it prints in floor.out.
func (b *bench) floor(name string, cmd func() *exec.Cmd) contender {
	return contender{name: name, run: func() int64 {
		b.runTo("floor.out", cmd())
		return 0
	}}
}

func (b *bench) copyOut(query string) contender {
	return b.floor("psql COPY", func() *exec.Cmd { return b.psql("COPY (" + query + ") TO STDOUT (FORMAT csv, HEADER)") })
}

func (b *bench) sameAsFloor() { agree("the rows", b.digest("got.out"), b.digest("floor.out")) }

// printed checks that got.out has a text so many times.
func (b *bench) printed(times int, text string) func() {
	return func() { agree("the count of "+text, strings.Count(b.read("got.out"), text), times) }
}

func (b *bench) read(name string) string { return string(must(os.ReadFile(b.path(name)))) }

// local writes a file, and returns its name as a command takes it.
func (b *bench) local(name, text string) string { return filepath.Base(b.writeText(name, text)) }
