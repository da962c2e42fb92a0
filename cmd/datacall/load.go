package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/client"
)

type loadCommand struct {
	Table  string    `arg:"" help:"A table of the base schema."`
	File   string    `arg:"" help:"CSV, TSV, JSON, JSON Lines, XML or xlsx, also gzipped or zipped; - is standard input."`
	Mode   bulk.Mode `enum:"insert,update,upsert" default:"insert" help:"insert rejects a key that is there, and update one that is not."`
	Key    []string  `placeholder:"COLUMN" help:"The columns or the name of a unique key, in place of the primary key."`
	Ignore []string  `sep:"none" placeholder:"COLUMN" help:"Leave out a column of the file; '*' is all that the table lacks."`
	Amount string    `placeholder:"COLUMN" help:"Add up a column in the control totals."`
	runFlags
	fileFlags
}

func (c *loadCommand) Run(a *app) error {
	return c.run(a, c.File, client.LoadFilter{Table: c.Table}, func(api *client.Client, file client.Upload) (*client.LoadRun, error) {
		return api.Load(a.ctx, c.Table, file, client.LoadOptions{
			RunOptions: c.options(), Mode: c.Mode, Key: c.Key, Ignore: c.Ignore, Amount: c.Amount, Read: c.settings(),
		})
	})
}

type fileFlags struct {
	Format string `group:"File" help:"csv, tsv, json, jsonl, xml or xlsx; by default from the file's name."`
	spellingFlags
}

func (f fileFlags) settings() string {
	if f.Format == "" {
		return f.spellingFlags.settings()
	}
	return fmt.Sprintf("format: %q\n%s", f.Format, f.spellingFlags.settings())
}

// spellingFlags have the names of the settings that messages about a file ask for.
type spellingFlags struct {
	Encoding     string   `group:"File" help:"Such as windows-1252 or ebcdic; UTF-8 by default."`
	Delimiter    string   `group:"File" help:"One character, or tab; by default from the header."`
	Quotes       string   `group:"File" placeholder:"KIND" help:"none if quotation marks are only text, or double if they enclose fields."`
	HeaderRow    int      `group:"File" placeholder:"N" help:"The header's line."`
	Sheet        string   `group:"File" help:"The sheet of a workbook."`
	DateOrder    string   `group:"File" placeholder:"ORDER" help:"mdy, dmy or ymd, for dates such as 01/02/2024."`
	CenturyStart int      `group:"File" placeholder:"YEAR" help:"The earliest year that two digits can mean."`
	Decimal      string   `group:"File" placeholder:"MARK" help:"point or comma."`
	TimeZone     string   `group:"File" placeholder:"ZONE" help:"The zone of times that show none."`
	Read         []string `group:"File" sep:"none" placeholder:"KEY=VALUE" help:"Any other file setting, such as totals=skip."`
}

// settings is YAML.
func (f spellingFlags) settings() string {
	var text strings.Builder
	for _, setting := range [][2]string{{"encoding", f.Encoding}, {"delimiter", f.Delimiter}, {"quotes", f.Quotes}, {"sheet", f.Sheet},
		{"date_order", f.DateOrder}, {"decimal", f.Decimal}, {"time_zone", f.TimeZone}} {
		if setting[1] != "" {
			fmt.Fprintf(&text, "%s: %q\n", setting[0], setting[1])
		}
	}
	for key, number := range map[string]int{"header_row": f.HeaderRow, "century_start": f.CenturyStart} {
		if number != 0 {
			fmt.Fprintf(&text, "%s: %d\n", key, number)
		}
	}
	for _, setting := range f.Read {
		fmt.Fprintln(&text, strings.Replace(setting, "=", ": ", 1))
	}
	return text.String()
}

// runFlags are shared by load and feeds run.
type runFlags struct {
	Rejects      string `placeholder:"FILE" help:"Write the rejects to a .csv or .xlsx file, to be corrected and loaded as they are."`
	DryRun       bool   `help:"Preview the changes, and make none."`
	ExpectCount  string `placeholder:"N" help:"Hold the run unless it reads N records."`
	ExpectAmount string `placeholder:"SUM" help:"Hold the run unless its control amounts add up to SUM."`
	Again        bool   `help:"Add records without a key, though the same file was loaded before."`
}

func (f runFlags) options() client.RunOptions {
	return client.RunOptions{DryRun: f.DryRun, ExpectCount: f.ExpectCount, ExpectAmount: f.ExpectAmount, Again: f.Again}
}

// openUpload returns a size of -1 where it is not known. An empty path gives no upload.
func openUpload(a *app, path string) (upload client.Upload, size int64, err error) {
	switch path {
	case "":
		return upload, -1, nil
	case "-":
		return client.Upload{Name: "standard input", Body: os.Stdin}, -1, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return upload, 0, err
	}
	a.closers = append(a.closers, func() { file.Close() })
	info, err := file.Stat()
	if err != nil {
		return upload, 0, err
	} else if info.IsDir() {
		return upload, 0, usageError("%s is a directory", path)
	}
	size = info.Size()
	if !info.Mode().IsRegular() {
		size = -1
	}
	return client.Upload{Name: filepath.Base(path), Body: file}, size, nil
}

// run starts a run, shows its progress, and reports it. watch finds it while it runs.
func (f runFlags) run(
	a *app, path string, watch client.LoadFilter, start func(*client.Client, client.Upload) (*client.LoadRun, error),
) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	upload, size, err := openUpload(a, path)
	if err != nil {
		return err
	}
	if f.Rejects != "" {
		// Found out now, and not once the records are in.
		if info, err := os.Stat(filepath.Dir(f.Rejects)); err != nil || !info.IsDir() {
			return usageError("--rejects: there is no directory %s", filepath.Dir(f.Rejects))
		}
	}
	stop := showProgress(a, api, &upload, size, watch)
	run, err := start(api, upload)
	stop()
	if err != nil {
		return reportFailure(a, api, err)
	}
	outcome := reportLoad(a, run)
	if run.State != client.LoadApplied && sameFile(path, f.Rejects) {
		note("%s is left as it is, since its records have not been loaded.", path)
	} else if f.Rejects != "" && run.ID != 0 {
		download := api.RejectsFile
		if strings.EqualFold(filepath.Ext(f.Rejects), ".xlsx") {
			download = api.RejectsWorkbook
		}
		if err := saveFile(f.Rejects, func(w io.Writer) error { return download(a.ctx, run.ID, false, w) }); err != nil {
			return fmt.Errorf("run %d is %s, but its rejects were not saved (see `datacall loads rejects %[1]d`): %[3]w", run.ID, run.State,
				err)
		}
	}
	return outcome
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
