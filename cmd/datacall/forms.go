package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

type formsCommand struct {
	Draft formsDraft `cmd:"" help:"Propose a form from a requester's workbook and a pattern."`
	Try   formsTry   `cmd:"" help:"Run a pattern and fill a form with it, to test the form. Nothing is recorded or filed."`
}

type formsDraft struct {
	Workbook string       `arg:"" help:"The requester's xlsx or xlsm file."`
	Pattern  patternFlags `embed:""`
	Out      string       `placeholder:"FILE" help:"Write the form to FILE, which must not exist yet."`
}

func (c *formsDraft) Run(a *app) error {
	if _, err := os.Stat(c.Out); err == nil {
		return usageError("%s exists, and a draft would replace your changes: remove it, or name another file", c.Out)
	}
	workbook, err := yamlfile.ReadFile(c.Workbook, forms.MaxWorkbookBytes)
	if err != nil {
		return err
	}
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return err
	}
	rehearsal, err := a.rehearse(pattern, arguments)
	if err != nil {
		return err
	}
	if !rehearsal.Finished || len(rehearsal.Sets) == 0 {
		return errors.New("the pattern's columns are not known, because its rehearsal did not finish: " +
			"give its parameters with --param, or see why with `datacall check`")
	}
	path, err := pathFrom(filepath.Dir(c.Out), c.Workbook)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return forms.Draft(w, path, workbook, pattern, rehearsal.Sets) }
	if c.Out != "" {
		return saveFile(c.Out, write)
	}
	return write(os.Stdout)
}

// pathFrom spells a file's path relative to a folder, with forward slashes.
func pathFrom(folder, file string) (string, error) {
	folder, folderErr := filepath.Abs(folder)
	file, fileErr := filepath.Abs(file)
	path, err := filepath.Rel(folder, file)
	return filepath.ToSlash(path), errors.Join(folderErr, fileErr, err)
}

type formsTry struct {
	Form    string       `arg:"" help:"A form's YAML file."`
	Pattern patternFlags `embed:""`
	Out     string       `placeholder:"FILE" help:"Write the filled file to FILE, with any transmittal and notice beside it."`
}

func (c *formsTry) Run(a *app) error {
	form, err := forms.Load(c.Form)
	if err != nil {
		return err
	}
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return err
	}
	if err := script.CheckArguments(pattern, arguments); err != nil {
		return err
	}
	result, err := a.runPattern(pattern, arguments, false)
	if err != nil {
		return err
	}
	filled, err := form.Fill(a.ctx, pattern, arguments, result)
	if err != nil {
		return err
	}
	if err := present(a, filled.Report, showFormReport); err != nil {
		return err
	}
	files, err := filled.Files()
	if err != nil {
		return err
	}
	if err := c.save(a, files); err != nil {
		return err
	}
	if result.Partial() {
		note("%s", writers.Omitted(result.Omissions))
		return errPartial
	}
	return nil
}

func (c *formsTry) save(a *app, files []forms.File) error {
	if c.Out == "" {
		return nil
	}
	// A notice from an earlier try would be untrue of this one.
	if err := os.Remove(forms.File{Role: forms.Notice}.Beside(c.Out)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, file := range files {
		path := file.Beside(c.Out)
		if err := saveFile(path, func(w io.Writer) error { return file.Write(a.ctx, w) }); err != nil {
			return err
		}
		note("Wrote %s", path)
	}
	return nil
}

// showFormReport previews a filled form. Its problems are in the error that refuses its files.
func showFormReport(report *forms.Report) {
	cells := newGrid()
	for _, cell := range report.Cells {
		cells.row(cell.Cell, cell.Value)
	}
	cells.print()
	for _, table := range report.Tables {
		say("\n%s, from set %d: %d filled, %d of them appended; %d listed and not in the result",
			table.Sheet, table.Set, table.Filled, table.Appended, table.Missing)
		showFilledRows(table)
	}
	for _, line := range report.Lines {
		say("%s", line)
	}
	if more := report.LineCount - int64(len(report.Lines)); more > 0 {
		say("and %d more lines", more)
	}
	rest := newGrid()
	for _, total := range report.Transmittal {
		rest.field(total.Name, total.Value)
	}
	for _, remark := range report.Notes {
		rest.field("Note", remark.String())
	}
	say("")
	rest.print()
}

func showFilledRows(table forms.FilledTable) {
	header := []any{"row"}
	for _, column := range table.Columns {
		header = append(header, column.Letter+" "+column.Name)
	}
	rows := newGrid(header...)
	for _, row := range table.Rows {
		cells := []any{row.Row}
		for _, value := range row.Values {
			cells = append(cells, value)
		}
		rows.row(cells...)
	}
	rows.print()
}
