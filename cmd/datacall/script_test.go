package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/datacall/datacall/deploy/local"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"datacall": main, "page-psql": pagePSQL})
}

// TestScripts runs each file in testdata/script through the real binary.
// $ROOT is the checkout, and these commands are added to testscript's own:
//
//	dev [FLAG]…        start `datacall dev` until the script ends, and set its variables
//	exit N ARG…        run datacall, and require the exit code N
//	await PATH=VALUE ARG…  run datacall ARG… --json until the field at the dotted PATH is VALUE
//	field NAME PATH    set $NAME to a field of the last command's JSON
//	sql TEXT           run SQL as the administrator in the base schema, and print its rows
//	page FILE          run the commands of a docs page, and require the output that it shows
func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "script")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir: filepath.Join(root, "testdata", dir),
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			for _, name := range []string{local.BinDirVariable, "HOME", "XDG_CACHE_HOME"} {
				env.Setenv(name, os.Getenv(name)) // They say where Postgres is.
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dev": scriptDev, "exit": scriptExit, "await": scriptAwait, "field": scriptField, "sql": scriptSQL, "page": scriptPage,
		},
	}
}

func scriptDev(ts *testscript.TestScript, _ bool, flags []string) {
	binary, err := exec.LookPath("datacall")
	ts.Check(err)
	log, err := os.Create(ts.MkAbs("dev.log"))
	ts.Check(err)
	dev := exec.Command(binary, append([]string{"dev", "--dir", "stack"}, flags...)...)
	dev.Dir, dev.Stderr = ts.MkAbs("."), log
	dev.Env = append(os.Environ(), "TMPDIR="+ts.Getenv("TMPDIR"))
	ts.Check(dev.Start())
	exited := make(chan error, 1)
	go func() { exited <- dev.Wait() }()
	ts.Defer(func() {
		_ = dev.Process.Signal(os.Interrupt)
		if err := <-exited; err != nil {
			ts.Fatalf("dev ended with %v:\n%s", err, ts.ReadFile("dev.log"))
		}
		log.Close()
	})
	for {
		if env, err := os.ReadFile(ts.MkAbs("stack/env")); err == nil {
			for line := range strings.Lines(string(env)) {
				name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
				ts.Setenv(name, strings.Trim(value, "'\n"))
			}
			return
		}
		time.Sleep(20 * time.Millisecond)
		if len(exited) > 0 {
			ts.Fatalf("dev did not start:\n%s", ts.ReadFile("dev.log"))
		}
	}
}

func scriptExit(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("datacall", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if fmt.Sprint(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	path, want, _ := strings.Cut(args[0], "=")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_ = ts.Exec("datacall", append(args[1:], "--json")...)
		if got := jsonField(ts.ReadFile("stdout"), path); got == want {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%s is %q, want %q", path, got, want)
		}
	}
}

func scriptField(ts *testscript.TestScript, _ bool, args []string) {
	value := jsonField(ts.ReadFile("stdout"), args[1])
	if value == "" {
		ts.Fatalf("the output has no %s", args[1])
	}
	ts.Setenv(args[0], value)
}

// jsonField follows keys and array indexes, and gives "" if they lead nowhere.
func jsonField(document, path string) string {
	value := json.RawMessage(document)
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &array) == nil && index < len(array) {
			value = array[index]
		} else if json.Unmarshal(value, &object) == nil {
			value = object[step]
		} else {
			return ""
		}
	}
	return strings.Trim(string(value), `"`)
}

func execSQL(url, sql string) ([]*pgconn.Result, error) {
	conn, err := pgconn.Connect(context.Background(), url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(context.Background())
	return conn.Exec(context.Background(), sql).ReadAll()
}

func scriptSQL(ts *testscript.TestScript, _ bool, args []string) {
	results, err := execSQL(ts.Getenv("DATACALL_ADMIN_URL"), "SET search_path = openidl_base, openidl_ep; "+strings.Join(args, " "))
	ts.Check(err)
	out := ts.Stdout()
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(out, "%s\n", bytes.Join(row, []byte("|")))
		}
	}
}
