// The race detector's own memory would not fit under the cap.
//go:build linux && !race

package main

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nats-io/nats.go"
	"github.com/rogpeppe/go-internal/testscript"
)

// capped runs datacall in 512 MiB. A cap on data counts only what Go has made
// writable, and not the address space that it reserves.
const capped = `ulimit -d 524288 && exec datacall "$@"`

// TestLimits takes a worker and its clients far past their limits, each under
// the cap. It adds these commands to those of [TestScripts]:
//
//	fill FILE HEAD UNIT N TAIL  write UNIT N times between HEAD and TAIL, packed if FILE is .gz, .zip or .xlsx
//	envfile NAME FILE           set $NAME to a file's text
//	refuses TEXT ARG…           run datacall, and require it to fail with TEXT
//	post PATH FILE              send JSON to the API, and print the status and the answer
//	publish ID FILE             send a call's message as it is
func TestLimits(t *testing.T) {
	params := scriptParams(t, "limits")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("CAPPED", capped)
		return setup(env)
	}
	params.Cmds["fill"] = scriptFill
	params.Cmds["refuses"] = scriptRefuses
	params.Cmds["post"] = scriptPost
	params.Cmds["publish"] = scriptPublish
	params.Cmds["envfile"] = func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], ts.ReadFile(args[1])) }
	testscript.Run(t, params)
}

func scriptFill(ts *testscript.TestScript, _ bool, args []string) {
	lines := strings.NewReplacer(`\n`, "\n")
	head := lines.Replace(args[1])
	unit := lines.Replace(args[2])
	tail := lines.Replace(args[4])
	count, err := strconv.Atoi(args[3])
	ts.Check(err)
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	defer file.Close()
	var content io.Writer = file
	var packer io.Closer = file
	switch filepath.Ext(args[0]) {
	case ".gz":
		packed := gzip.NewWriter(file)
		content, packer = packed, packed
	case ".zip", ".xlsx":
		archive := zip.NewWriter(file)
		content, err = archive.Create(map[string]string{".zip": "rows.csv", ".xlsx": "xl/_rels/workbook.xml.rels"}[filepath.Ext(args[0])])
		ts.Check(err)
		packer = archive
	}
	const batch = 1 << 14
	out, units := bufio.NewWriter(content), []byte(strings.Repeat(unit, batch))
	out.WriteString(head)
	for ; count > 0; count -= batch {
		out.Write(units[:min(count, batch)*len(unit)])
	}
	out.WriteString(tail)
	ts.Check(errors.Join(out.Flush(), packer.Close()))
}

func scriptRefuses(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("sh", append([]string{"-c", capped, "sh"}, args[1:]...)...)
	if _, failed := errors.AsType[*exec.ExitError](err); !failed || !strings.Contains(ts.ReadFile("stderr"), args[0]) {
		ts.Fatalf("it ended with %v, and was to refuse with %q", err, args[0])
	}
}

func scriptPost(ts *testscript.TestScript, _ bool, args []string) {
	body, err := os.Open(ts.MkAbs(args[1]))
	ts.Check(err)
	request, err := http.NewRequest(http.MethodPost, ts.Getenv("DATACALL_API_URL")+args[0], body)
	ts.Check(err)
	request.Header = http.Header{"Authorization": {"Bearer " + ts.Getenv("DATACALL_TOKEN")}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s", response.StatusCode, answer)
}

func scriptPublish(ts *testscript.TestScript, _ bool, args []string) {
	conn, err := nats.Connect(ts.Getenv("DATACALL_NATS_URL"))
	ts.Check(err)
	defer conn.Close()
	subject := fmt.Sprintf("datacall.%s.in.%s.call", ts.Getenv("DATACALL_ORG"), args[0])
	_, err = conn.Request(subject, []byte(ts.ReadFile(args[1])), time.Minute)
	ts.Check(err)
}
