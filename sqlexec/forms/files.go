package forms

import (
	"context"
	"encoding/csv"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

// Filled is a form with a result in it. It holds a whole workbook in memory.
type Filled struct {
	Report *Report
	files  []File
}

// Files returns the filled file, and then what goes beside it. While the report has problems it returns
// a [*ProblemsError], so that no file can be had with a figure missing.
func (f *Filled) Files() ([]File, error) {
	if err := f.Report.Err(); err != nil {
		return nil, err
	}
	return f.files, nil
}

// Role is what a [File] is for.
type Role string

// The roles.
const (
	// Main is the workbook or the text file.
	Main Role = "main"
	// Transmittal has a text file's control totals.
	Transmittal Role = "transmittal"
	// Notice says what the result leaves out. A whole result has none.
	Notice Role = "notice"
)

// File is one file of a filing.
type File struct {
	Role Role
	// Name has no folder.
	Name        string
	ContentType string
	// Write gives the same bytes each time that this program calls it. After an error, throw away what it wrote.
	Write func(ctx context.Context, w io.Writer) error
}

// Beside is the file's path when the main file is at mainPath.
func (f File) Beside(mainPath string) string {
	if f.Role == Main {
		return mainPath
	}
	return strings.TrimSuffix(mainPath, filepath.Ext(mainPath)) + sideSuffixes[f.Role]
}

var sideSuffixes = map[Role]string{Transmittal: ".transmittal.csv", Notice: ".notice.txt"}

func sideFile(role Role, mainName string, format tabular.Format, text string) File {
	file := File{Role: role, ContentType: format.ContentType()}
	file.Name = file.Beside(mainName)
	file.Write = func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
	return file
}

// NoticeOf gives a file for a partial result, since the requester's own has no place to say so.
func NoticeOf(result *messages.Result, mainName string) []File {
	if !result.Partial() {
		return nil
	}
	notice := sideFile(Notice, mainName, tabular.Table, "")
	notice.Write = func(ctx context.Context, w io.Writer) error {
		lines := []string{writers.Omitted(result.Omissions)}
		if result.Suppressed > 0 {
			lines = append(lines, "A blank figure may have been suppressed, and does not mean zero.")
		}
		sums, err := remainders(ctx, result)
		if err != nil {
			return err
		}
		_, err = io.WriteString(w, strings.Join(slices.Concat(lines, sums, writers.Covered(result.Coverage)), "\r\n")+"\r\n")
		return err
	}
	return []File{notice}
}

func transmittalOf(totals []Total, mainName string) File {
	rows := [][]string{{"name", "value"}}
	for _, total := range totals {
		rows = append(rows, []string{total.Name, total.Value})
	}
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.UseCRLF = true
	_ = out.WriteAll(rows) // A builder cannot fail.
	return sideFile(Transmittal, mainName, tabular.CSV, text.String())
}
