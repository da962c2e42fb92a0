package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/client"
)

// attachFlags name files to keep with a filing.
type attachFlags struct {
	Attach []string `sep:"none" placeholder:"FILE" help:"Keep FILE with it, such as the letter or a receipt. Repeat it for each."`
}

func (f attachFlags) read() (attachments []client.Attachment, err error) {
	if len(f.Attach) > client.MaxAttachments {
		return nil, usageError("there can be up to %d attachments", client.MaxAttachments)
	}
	total := 0
	for _, path := range f.Attach {
		data, err := yamlfile.ReadFile(path, client.MaxAttachmentBytes)
		if err != nil {
			return nil, err
		}
		total += len(data)
		if total > client.MaxAttachmentBytes {
			return nil, fmt.Errorf("the attachments are larger than %d MiB in all", client.MaxAttachmentBytes>>20)
		}
		attachments = append(attachments, client.Attachment{Name: filepath.Base(path), Data: append([]byte{}, data...)})
	}
	return attachments, nil
}

type callsOpen struct {
	Pattern  patternFlags `embed:""`
	ID       string       `required:"" help:"The filing's id: letters, digits, _ and -."`
	Form     string       `placeholder:"FILE" help:"How the result fills the requester's file. Without it, a plain table is filed."`
	Attach   attachFlags  `embed:""`
	Version  int          `default:"1" help:"The next version supersedes the ones not yet filed."`
	Name     string       `help:"The filing's name; the pattern's by default."`
	Deadline string       `help:"A date (its end, in UTC), an RFC 3339 time, or a time from now such as 72h."`

	Purpose      string `help:"Why the figures are wanted."`
	Requester    string `help:"Who wants them."`
	Jurisdiction string `help:"The state or other jurisdiction."`
	Line         string `help:"The line of business."`

	Every    string `group:"Series" placeholder:"PERIOD" help:"Recur every week, month, quarter or year. A --param can hold {end}."`
	From     string `group:"Series" placeholder:"PERIOD" help:"The first period: 2030-06, 2030-Q2, 2030, or a week's first day."`
	Until    string `group:"Series" placeholder:"PERIOD" help:"The last period. Without it, the series goes on until it is ended."`
	DueDays  int    `group:"Series" placeholder:"N" help:"Each filing is due N days after its period's last day."`
	TimeZone string `group:"Series" placeholder:"ZONE" help:"Where days begin and end, such as America/Chicago; UTC by default."`
}

func (c *callsOpen) Run(a *app) error {
	calendar := client.Calendar{Every: c.Every, From: c.From, Until: c.Until, DueDays: c.DueDays, TimeZone: c.TimeZone}
	recurs := calendar != client.Calendar{}
	if recurs && (c.Every == "" || c.From == "" || c.DueDays == 0 || c.Deadline != "") {
		return usageError("a series needs --every, --from and --due-days, and takes no --deadline")
	}
	request, err := c.request()
	if err != nil {
		return err
	}
	if recurs {
		series := client.SeriesRequest{Filing: *request, Calendar: calendar}
		return report(a, func(api *client.Client) (*client.Series, error) { return api.StartSeries(a.ctx, series) }, showSeries)
	}
	return report(a, func(api *client.Client) (*client.Call, error) {
		c.keepFirstDeadline(a, api, request)
		return api.OpenFiling(a.ctx, *request)
	}, func(call *client.Call) {
		say("%s: version %d is open, and is %s. Review it with `datacall calls show %[1]s`.", call.ID, call.Version, call.State)
		showFormProblems(call.Record)
	})
}

// keepFirstDeadline counts a time from now from the first opening, so that the command can be repeated.
func (c *callsOpen) keepFirstDeadline(a *app, api *client.Client, request *client.FilingRequest) {
	if _, err := time.ParseDuration(c.Deadline); err != nil {
		return
	}
	if earlier, err := api.Call(a.ctx, c.ID, c.Version); err == nil && earlier.Filing && earlier.Deadline != nil {
		request.Deadline = *earlier.Deadline
	}
}

func (c *callsOpen) request() (*client.FilingRequest, error) {
	if err := messages.CheckID("--id", c.ID); err != nil {
		return nil, usageError("%w", err)
	}
	if c.Version < 1 {
		return nil, usageError("--version counts from 1")
	}
	deadline, err := parseDeadline(c.Deadline)
	if err != nil {
		return nil, err
	}
	pattern, arguments, err := c.Pattern.load()
	if err != nil {
		return nil, err
	}
	request := &client.FilingRequest{
		ID: c.ID, Version: c.Version, Name: c.Name, Requester: c.Requester, Purpose: c.Purpose, Jurisdiction: c.Jurisdiction, Line: c.Line,
		Deadline: deadline, Pattern: *pattern, Params: arguments,
	}
	request.Attachments, err = c.Attach.read()
	if err == nil && c.Form != "" {
		request.Form, err = forms.Load(c.Form)
	}
	return request, err
}

type callsSeries struct {
	List seriesList `cmd:"" default:"1" help:"List the series."`
	End  seriesEnd  `cmd:"" help:"Open no more filings of a series. Those that are open stay so."`
}

type seriesList struct{}

func (*seriesList) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.SeriesList, error) { return api.Series(a.ctx) }, func(list *client.SeriesList) {
		if len(list.Series) == 0 {
			note("No series.")
			return
		}
		g := newGrid("ID", "EVERY", "FROM", "UNTIL", "FILINGS", "NEXT", "OPENS", "ENDED", "REQUESTER")
		for _, series := range list.Series {
			var next client.NextFiling
			if series.Next != nil {
				next = *series.Next
			}
			g.row(
				series.ID,
				series.Every,
				series.From,
				series.Until,
				len(series.Filings),
				next.ID,
				next.OpensAt,
				series.EndedAt,
				series.Requester,
			)
		}
		g.print()
	})
}

type seriesEnd struct {
	ID string `arg:"" help:"The series' id."`
}

func (c *seriesEnd) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.Series, error) { return api.EndSeries(a.ctx, c.ID) }, showSeries)
}

func showSeries(series *client.Series) {
	g := newGrid()
	g.field("Series", fmt.Sprintf("%s, every %s from %s", series.ID, series.Every, series.From))
	g.field("Filings", series.Filings)
	if next := series.Next; next != nil {
		g.field("Next", fmt.Sprintf("%s opens at %s, and is due at %s", next.ID, cellText(next.OpensAt), cellText(next.Deadline)))
		for _, name := range slices.Sorted(maps.Keys(next.Params)) {
			g.field("  Parameter", name+" = "+next.Params[name])
		}
	}
	g.field("Ended", series.EndedAt)
	g.print()
}
