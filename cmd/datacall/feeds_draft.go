package main

import (
	"io"
	"os"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type feedsDraft struct {
	File   string `arg:"" help:"A sample of the files to be loaded."`
	Table  string `required:"" help:"The table to fill."`
	Name   string `help:"The feed's name; the table's by default."`
	Format string `enum:"yaml,xlsx" default:"yaml" help:"yaml, or xlsx for a workbook that an analyst edits."`
	Out    string `placeholder:"FILE" help:"Write to FILE, which is a workbook if it ends in .xlsx."`
	spellingFlags
}

func (c *feedsDraft) Run(a *app) error {
	request := client.Draft{
		Table: c.Table, Name: c.Name, Sheet: c.Format == "xlsx" || strings.HasSuffix(strings.ToLower(c.Out), ".xlsx"), Read: c.settings(),
	}
	if request.Sheet && c.Out == "" && isTerminal(os.Stdout) {
		return usageError("xlsx is not for a terminal: add --out mapping.xlsx")
	}
	api, err := a.api()
	if err != nil {
		return err
	}
	sample, _, err := openUpload(a, c.File)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return api.DraftFeed(a.ctx, sample, request, w) }
	if c.Out != "" {
		return saveFile(c.Out, write)
	}
	return write(os.Stdout)
}

type feedsAsOf struct {
	feedArgument
	Date   string         `arg:"" help:"The day, as YYYY-MM-DD."`
	Key    []string       `sep:"none" placeholder:"VALUE" help:"Only this entity. Repeat it for each column of the key."`
	Format tabular.Format `enum:"${formats}" default:"table" help:"One of ${formats}."`
}

func (c *feedsAsOf) Run(a *app) error {
	return a.download(c.Format, func(api *client.Client, format tabular.Format) error {
		return api.FeedAsOf(a.ctx, c.Name, client.AsOf{Date: c.Date, Key: c.Key, Format: format}, os.Stdout)
	})
}
