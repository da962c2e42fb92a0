package tabular_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

func zipped(t testing.TB, files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range files {
		w, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(w, text)
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

func gzipped(t testing.TB, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	w.Name = "name"
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

const oneAgent = "id,full_name\n1,Ann\n"

func TestPackedFiles(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	bomb := strings.Repeat(gzipped(t, strings.Repeat(strings.Repeat(" ", 1<<19)+"\n", 8)), 100)
	var ordinary strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&ordinary, "{\"id\":%d}\n", i)
	}
	two := zipped(t, map[string]string{"a.csv": "id\n9\n", "in/b.csv": oneAgent})
	many := map[string]string{}
	for i := range 5000 {
		many[fmt.Sprintf("%0200d/", i)] = ""
	}
	checkFiles(t, "a.jsonl.GZ", idAndName, map[string]fileCase{
		"gzip":           {file: gzipped(t, `{"id":1}`), want: "1:1|∅"},
		"from macOS":     {file: zipped(t, map[string]string{"d/": "", "d/a.csv": oneAgent, "__MACOSX/d/._a.csv": "x"}), want: "2:1|Ann"},
		"workbook":       {file: zipped(t, map[string]string{"a.xlsx": rawWorkbook(t, "", inlineRow("id")+inlineRow("1"))}), want: "2:1|∅"},
		"member":         {file: two, options: readOptions{Member: "b.csv"}, want: "2:1|Ann"},
		"which member":   {file: two, want: "error: set member"},
		"many members":   {file: zipped(t, many), want: "error: too many files"},
		"many layers":    {file: gzipped(t, gzipped(t, gzipped(t, gzipped(t, oneAgent)))), want: "error: packed more than 3 times"},
		"expansion":      {file: bomb, want: "error: more than 200 times its size"},
		"late expansion": {file: gzipped(t, ordinary.String()) + bomb, want: "error: more than 200 times its size"},
	})
	left, err := os.ReadDir(temporary)
	must(t, err)
	equal(t, len(left), 0)
}

func TestNoPartOfAPackedFileLooksWhole(t *testing.T) {
	for _, file := range []string{gzipped(t, oneAgent+strings.Repeat("2,Bo\n", 50)), zipped(t, map[string]string{"a.csv": oneAgent})} {
		for size := len("PK\x03\x04"); size < len(file); size++ {
			if _, err := readAll(strings.NewReader(file[:size]), "", idAndName, readOptions{}); !errors.Is(err, badinput.ErrCutOff) {
				t.Errorf("%d of %d bytes gave %v", size, len(file), err)
			}
		}
	}
}

func TestAFailingSourceIsNotTheEndOrTheFilesFault(t *testing.T) {
	long := oneAgent + strings.Repeat("2,Bo\n", 30_000) + "3,C"
	for _, start := range []string{"", oneAgent, long, gzipped(t, long)} {
		records,
			err := readAll(io.MultiReader(strings.NewReader(start), iotest.ErrReader(io.ErrUnexpectedEOF)), "", idAndName, readOptions{})
		var inFile *badinput.FileError
		if !errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &inFile) || len(records) > 30_001 {
			t.Errorf("%d records, then %v", len(records), err)
		}
	}
}
