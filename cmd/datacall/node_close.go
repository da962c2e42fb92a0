package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
)

type nodeCancel struct {
	Call recipientFlags `embed:""`
}

func (c *nodeCancel) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	return notifyEach(a, recipients, "is cancelled for", func(to node.Published) error { return hosted.Cancel(a.ctx, to) })
}

type nodeClose struct {
	Call        recipientFlags       `embed:""`
	Disposition messages.Disposition `required:"" enum:"delete,retain,archive" help:"One of ${enum}."`
	Dir         string               `default:"." help:"Where archive saves the released results."`
}

func (c *nodeClose) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	archive := func(d *node.Delivery) error {
		m := d.Manifest
		path := filepath.Join(c.Dir, fmt.Sprintf("%s.%s.v%d.run%d.zip", m.CallID, m.Org, m.Version, m.Run))
		if err := os.MkdirAll(c.Dir, 0o700); err != nil {
			return err
		}
		if err := saveDelivery(a, path, d); err != nil {
			return err
		}
		note("Archived %s", path)
		return nil
	}
	return notifyEach(a, recipients, fmt.Sprintf("is closed (%s) for", c.Disposition), func(to node.Published) error {
		return hosted.CloseCall(a.ctx, to, c.Disposition, archive)
	})
}
