package main

import (
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

var fencedBlock = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// pagePSQL stands in for psql in a page's commands, since a Postgres server may come without its client.
func pagePSQL() {
	args := os.Args[1:]
	if len(args) != 4 || args[0] != "-q" || args[2] != "-c" {
		log.Fatal("a page can run psql only as: psql -q URL -c SQL")
	}
	if _, err := execSQL(args[1], args[3]); err != nil {
		log.Fatal(err)
	}
}

// scriptPage runs the sh blocks of a docs page in one shell, and requires its
// text blocks in the output, in order. A line may end in … for whatever follows.
func scriptPage(ts *testscript.TestScript, _ bool, args []string) {
	page, err := os.ReadFile(args[0])
	ts.Check(err)
	var commands strings.Builder
	commands.WriteString(`psql() { page-psql "$@"; }` + "\n")
	var shown []string
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		if block[1] == "sh" {
			commands.WriteString(block[2])
		} else {
			shown = append(shown, block[2])
		}
	}
	ts.Check(ts.Exec("sh", "-ec", commands.String()))
	output := regexp.MustCompile(` +\n`).ReplaceAllString(ts.ReadFile("stdout"), "\n")
	for _, text := range shown {
		found := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), "…", ".*")).FindStringIndex(output)
		if found == nil {
			ts.Fatalf("the page shows this, and the commands did not print it:\n%s", text)
		}
		output = output[found[1]:]
	}
}
