package main

import (
	"fmt"
	"io"
	"os"

	"github.com/datacall/datacall/messages/node"
)

type nodeRoster struct {
	Save    rosterSave    `cmd:"" help:"Save the enrolments, calls and notices to a file."`
	Restore rosterRestore `cmd:"" help:"Add what a saved roster has and the broker has lost."`
}

type rosterSave struct {
	File string `arg:"" help:"The file to write."`
}

func (c *rosterSave) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	var saved node.RosterCount
	err = saveFile(c.File, func(w io.Writer) (err error) {
		saved, err = hosted.SaveRoster(a.ctx, w)
		return err
	})
	if err != nil {
		return err
	}
	return present(a, saved, func(node.RosterCount) {
		say("Saved to %s. Enrolments: %d. Calls and notices: %d.", c.File, saved.Carriers, saved.Items)
	})
}

type rosterRestore struct {
	File string `arg:"" help:"A file from 'node roster save'."`
}

func (c *rosterRestore) Run(a *app) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	hosted, err := a.node()
	if err != nil {
		return err
	}
	restored, err := hosted.RestoreRoster(a.ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return present(a, restored, func(node.RosterCount) {
		say("Restored. Enrolments: %d. Calls and notices: %d.", restored.Carriers, restored.Items)
	})
}
