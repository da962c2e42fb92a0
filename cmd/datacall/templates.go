package main

import (
	"bytes"
	"errors"
	"fmt"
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
	Force  bool           `help:"Write over files that differ, though they may have been filled in."`
}

type madeTemplates struct {
	*client.ElementRequest
	Files []string `json:"files"`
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
		made := &madeTemplates{ElementRequest: request}
		var kept []error
		for _, recipient := range request.Recipients {
			var template bytes.Buffer
			if err := api.Template(a.ctx, request.Name, recipient.Name, c.Format, &template); err != nil {
				return nil, err
			}
			kept = append(kept, c.save(made, "-"+recipient.Name+"."+string(c.Format), template.Bytes()))
		}
		if c.Format == tabular.CSV {
			kept = append(kept, c.save(made, ".txt", []byte(strings.Join(request.Instructions, "\n")+"\n")))
		}
		return made, errors.Join(kept...)
	}, func(made *madeTemplates) { say("%s", strings.Join(made.Files, "\n")) })
}

func (c *templatesMake) save(made *madeTemplates, ending string, content []byte) error {
	path := filepath.Join(c.Out, made.Name+ending)
	if old, err := os.ReadFile(path); err == nil && !c.Force && !bytes.Equal(old, content) {
		return fmt.Errorf("%s was kept: it has been filled in, or is out of date. --force writes over it", path)
	}
	made.Files = append(made.Files, path)
	return saveFile(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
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
	inPart := ""
	if request.InPart > 0 {
		inPart = fmt.Sprintf(", %d with rejects", request.InPart)
	}
	say("%s, for %s%s: %d of %d have answered%s", request.Name, request.Period, due, request.Answered, len(request.Recipients), inPart)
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
