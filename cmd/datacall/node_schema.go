package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/inventory"
)

type nodeSchema struct {
	Carrier string `arg:"" name:"org" help:"The carrier's id."`
}

func (c *nodeSchema) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	store, err := hosted.Store(a.ctx, c.Carrier)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Carrier, err)
	}
	return present(a, store, func(*messages.Store) {
		say("%s has HDS %s.", c.Carrier, store.HDSVersion)
		for _, pack := range store.Packs {
			say("\nPack %s %s", pack.Name, pack.Version)
			showStoreTables(pack.Tables)
			for _, rule := range pack.Rules {
				say("  rule %s", rule.Signature)
			}
		}
		if len(store.Tables) > 0 {
			say("\nIn no pack")
			showStoreTables(store.Tables)
		}
		if !store.OwnListed {
			say("\nIt does not list any packs, tables or columns of its own.")
		}
	})
}

func showStoreTables(tables []messages.StoreTable) {
	for _, table := range tables {
		say("  table %s", table.Name)
		g := newGrid()
		for _, column := range table.Columns {
			g.row("    "+column.Name, column.Type)
		}
		g.print()
	}
}

// warningsFor asks all the recipients at once what they have, and says why the pattern may not run at each.
func warningsFor(a *app, hosted *node.Client, recipients []node.Published, pattern *messages.Pattern) []string {
	found := make([][]string, len(recipients))
	var asking sync.WaitGroup
	for i, to := range recipients {
		asking.Go(func() {
			store, err := hosted.Store(a.ctx, to.Org)
			switch {
			case err == nil:
				found[i] = inventory.Lacks(store, pattern)
			case errors.Is(err, node.ErrOlderWorker) && len(pattern.NewerFields()) > 0:
				found[i] = []string{"runs the first release, which refuses a pattern with " + cellText(pattern.NewerFields())}
			default:
				found[i] = []string{"was not checked: " + err.Error()}
			}
		})
	}
	asking.Wait()
	var warnings []string
	for i, to := range recipients {
		for _, text := range found[i] {
			warnings = append(warnings, to.Org+" "+text)
		}
	}
	return warnings
}
