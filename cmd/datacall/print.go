package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// Names, SQL and errors come from outside, so everything here makes control
// characters visible: an escape sequence could hide a line from a reviewer.

// present prints value as JSON if --json was given, and otherwise with show.
func present[T any](a *app, value T, show func(T)) error {
	if !a.json {
		show(value)
		return nil
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a line of a report.
func say(format string, args ...any) { fmt.Println(visibleLines(fmt.Sprintf(format, args...))) }

// note prints a line about the work, apart from its data.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, visibleLines(fmt.Sprintf(format, args...)))
}

func visibleLines(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i, line := range lines {
		lines[i] = writers.Visible(line)
	}
	return strings.Join(lines, "\n")
}

// section prints a titled block of text.
func section(title, text string) {
	say("\n%s\n  %s", title, strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n  "))
}

// grid prints aligned columns.
type grid struct {
	*tabwriter.Writer
	// out gathers the cells, which tabwriter writes one at a time.
	out *bufio.Writer
}

func newGrid(header ...any) grid { return gridOn(os.Stdout, header...) }

func gridOn(w io.Writer, header ...any) grid {
	out := bufio.NewWriter(w)
	g := grid{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), out}
	if len(header) > 0 {
		g.row(header...)
	}
	return g
}

func (g grid) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = writers.Visible(cellText(cell))
	}
	fmt.Fprintln(g, strings.Join(texts, "\t"))
}

// field is a labelled row, left out if it has no value.
func (g grid) field(label string, value any) {
	if cellText(value) != "" {
		g.row(label+":", value)
	}
}

func (g grid) print() { _ = errors.Join(g.Flush(), g.out.Flush()) }

func listed[T any](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ", ")
}

func cellText(cell any) string {
	switch value := cell.(type) {
	case *time.Time:
		if value == nil {
			return ""
		}
		return cellText(*value)
	case time.Time:
		if value.IsZero() {
			return ""
		}
		return value.UTC().Format("2006-01-02 15:04:05Z")
	case []string:
		return listed(value)
	case bool:
		if value {
			return "yes"
		}
		return ""
	}
	return fmt.Sprint(cell)
}
