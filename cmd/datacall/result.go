package main

import (
	"os"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

// resultFlags are shared by every command that prints a result.
type resultFlags struct {
	Format tabular.Format `enum:"${formats}" default:"table" help:"One of ${formats}."`
	Set    uint           `placeholder:"N" help:"Only result set N, from 1."`
}

func (f resultFlags) format(a *app) (tabular.Format, error) {
	if a.json {
		return tabular.JSON, nil
	}
	isBinary := f.Format == tabular.XLSX || f.Format == tabular.Parquet
	if isBinary && isTerminal(os.Stdout) {
		return "", usageError("%s is not for a terminal: add `> result.%[1]s`", f.Format)
	}
	return f.Format, nil
}

// print writes a result, and returns errPartial if it leaves anything out.
func (f resultFlags) print(a *app, result *messages.Result, about ...writers.Fact) error {
	format, err := f.format(a)
	if err != nil {
		return err
	}
	if err := writers.WriteResult(
		a.ctx,
		os.Stdout,
		result,
		writers.ResultOptions{Format: format, Set: int(f.Set), About: about},
	); err != nil {
		return err
	}
	if format == tabular.CSV && f.Set == 0 && len(result.Sets) > 1 {
		note("The %d result sets follow one another, each under its header; --set N gives one.", len(result.Sets))
	}
	for _, sentence := range writers.Covered(result.Coverage) {
		note("%s", sentence)
	}
	if !result.Partial() {
		return nil
	}
	if format != tabular.Table || !isTerminal(os.Stdout) {
		note("%s", writers.Omitted(result.Omissions))
	}
	return errPartial
}

// download has the worker write rows to stdout in a format.
func (a *app) download(wanted tabular.Format, fetch func(*client.Client, tabular.Format) error) error {
	format, err := resultFlags{Format: wanted}.format(a)
	if err != nil {
		return err
	}
	api, err := a.api()
	if err != nil {
		return err
	}
	return fetch(api, format)
}
