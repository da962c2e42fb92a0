package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/datacall/datacall/worker/client"
)

type templatesCollect struct {
	Files     []string `arg:"" name:"file" help:"Filled templates, as xlsx or CSV."`
	Recipient string   `help:"Refuse a template that was issued to anyone else."`
	DryRun    bool     `help:"Check them, and store nothing."`
	Force     bool     `help:"Take a file even if it has no values, or goes back to an earlier answer or template."`
	fileFlags
}

type collected struct {
	Files []*client.Collection `json:"files"`
	// Refused says why each of the other files was not taken.
	Refused []string `json:"refused"`
}

// Run goes on past a file that is refused, since each is another recipient's.
func (c *templatesCollect) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	send := func(path string, dryRun bool) (*client.Collection, error) {
		return fromFile(path, func(file io.Reader) (*client.Collection, error) {
			return api.Collect(a.ctx, client.Upload{Name: filepath.Base(path), Body: file},
				client.CollectOptions{Recipient: c.Recipient, DryRun: dryRun, Force: c.Force, Read: c.settings()})
		})
	}
	result := &collected{Files: []*client.Collection{}, Refused: []string{}}
	paths := c.Files
	if len(paths) > 1 {
		paths = result.choose(paths, send)
	}
	for _, path := range paths {
		if collection, err := send(path, c.DryRun); err != nil {
			result.Refused = append(result.Refused, err.Error())
		} else {
			result.Files = append(result.Files, collection)
		}
	}
	if err := present(a, result, showCollected); err != nil {
		return err
	}
	if len(result.Refused) > 0 {
		return fmt.Errorf("not collected:\n%s", strings.Join(result.Refused, "\n"))
	}
	for _, collection := range result.Files {
		if collection.Rejected > 0 {
			return errPartial
		}
	}
	return nil
}

// choose leaves one file for each recipient: its new answer, or else the one that it has already given.
// Of two new ones it takes neither, for only their names would say which is the later.
func (r *collected) choose(paths []string, send func(path string, dryRun bool) (*client.Collection, error)) (chosen []string) {
	var senders []string
	fresh, known := map[string][]string{}, map[string]string{}
	for _, path := range paths {
		checked, err := send(path, true)
		if err != nil {
			r.Refused = append(r.Refused, err.Error())
			continue
		}
		sender := checked.Recipient + " to " + checked.Request
		if fresh[sender] == nil && known[sender] == "" {
			senders = append(senders, sender)
		}
		if checked.Outcome == client.AnswerUnchanged {
			known[sender] = path
		} else {
			fresh[sender] = append(fresh[sender], path)
		}
	}
	for _, sender := range senders {
		switch rivals := fresh[sender]; len(rivals) {
		case 0:
			chosen = append(chosen, known[sender])
		case 1:
			chosen = append(chosen, rivals[0])
		default:
			r.Refused = append(r.Refused,
				fmt.Sprintf("%s: each is an answer of %s: collect only the latest", strings.Join(rivals, ", "), sender))
		}
	}
	return chosen
}

func showCollected(result *collected) {
	if len(result.Files) == 0 {
		return
	}
	g := newGrid("FILE", "REQUEST", "RECIPIENT", "OUTCOME", "VALUES", "BLANK", "REJECTED")
	for _, c := range result.Files {
		g.row(c.File, c.Request, c.Recipient, c.Outcome, c.Values, c.Blank, c.Rejected)
	}
	g.print()
	for _, c := range result.Files {
		for _, reject := range c.Rejects {
			say("%s: %s", c.File, reject)
		}
		if more := c.Rejected - len(c.Rejects); more > 0 {
			say("%s: and %d more, which `datacall loads rejects` lists once it is stored", c.File, more)
		}
		for _, delivery := range c.Outdates {
			say("%s: calls that read %s wait for a person until `datacall deliveries rebuild %[2]s`", c.File, delivery)
		}
	}
}
