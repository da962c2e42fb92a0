package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

type templatesCommand struct {
	Make    templatesMake    `cmd:"" help:"Write a template for each recipient of a request."`
	Collect templatesCollect `cmd:"" help:"Store filled templates. Each replaces its recipient's earlier answer."`
	Status  templatesStatus  `cmd:"" help:"Show who has answered."`
}

type templatesMake struct {
	File   string         `arg:"" help:"The request, in YAML."`
	Out    string         `placeholder:"DIR" default:"." help:"Where to write REQUEST-RECIPIENT.xlsx."`
	Format tabular.Format `enum:"xlsx,csv" default:"xlsx" help:"xlsx, or csv with the instructions in REQUEST.txt."`
	Force  bool           `help:"Write over files that exist, which may have been filled in."`
}

type madeTemplates struct {
	*client.ElementRequest
	Files []string `json:"files"`
	// Kept are the files that were there already.
	Kept []string `json:"kept,omitempty"`
}

func (c *templatesMake) Run(a *app) error {
	return report(a, func(api *client.Client) (*madeTemplates, error) {
		if err := os.MkdirAll(c.Out, 0o700); err != nil {
			return nil, err
		}
		request, err := fromFile(c.File, func(file io.Reader) (*client.ElementRequest, error) { return api.MakeRequest(a.ctx, file) })
		if err != nil {
			return nil, err
		}
		made := &madeTemplates{ElementRequest: request, Files: []string{}}
		for _, recipient := range request.Recipients {
			path := filepath.Join(c.Out, request.Name+"-"+recipient.Name+"."+string(c.Format))
			if _, err := os.Lstat(path); err == nil && !c.Force {
				made.Kept = append(made.Kept, path)
				continue
			}
			if err := saveFile(path, func(w io.Writer) error { return api.Template(a.ctx, request.Name, recipient.Name, c.Format, w) }); err != nil {
				return nil, err
			}
			made.Files = append(made.Files, path)
		}
		if c.Format == tabular.CSV {
			err = saveFile(filepath.Join(c.Out, request.Name+".txt"), func(w io.Writer) error {
				_, err := io.WriteString(w, strings.Join(request.Instructions, "\n")+"\n")
				return err
			})
		}
		return made, err
	}, func(made *madeTemplates) {
		for _, path := range made.Files {
			say("%s", path)
		}
		for _, path := range made.Kept {
			note("%s exists, and was kept as it is: --force writes the current template over it.", path)
		}
	})
}

type templatesStatus struct {
	Request string `arg:"" optional:"" help:"Every request by default."`
}

func (c *templatesStatus) Run(a *app) error {
	return report(a, func(api *client.Client) (*client.ElementRequestList, error) {
		return api.Requests(a.ctx, c.Request)
	}, func(list *client.ElementRequestList) {
		for i, request := range list.Requests {
			if i > 0 {
				say("")
			}
			showRequest(request)
		}
	})
}

func showRequest(request client.ElementRequest) {
	due := ""
	if request.Due != "" {
		due = ", due " + request.Due
	}
	say("%s, for %s%s: %d of %d have answered", request.Name, request.Period, due, request.Answered, len(request.Recipients))
	g := newGrid("RECIPIENT", "STATE", "ROWS", "VALUES", "BLANK", "REJECTED", "FILE", "COLLECTED")
	for _, r := range request.Recipients {
		state := string(r.State)
		if r.Overdue {
			state += ", overdue"
		}
		if answer := r.Answer; answer != nil {
			g.row(r.Name, state, r.Rows, answer.Values, answer.Blank, answer.Rejected, answer.File, answer.CollectedAt)
		} else {
			g.row(r.Name, state, r.Rows, "", "", "", "", "")
		}
	}
	g.print()
}
