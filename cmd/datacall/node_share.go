package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/combine"
)

type nodeShare struct {
	Call  recipientFlags `embed:""`
	Shown disjointFlag   `embed:""`
}

// Run lets --carrier choose who is sent the total, and never who is in it.
func (c *nodeShare) Run(a *app) error {
	hosted, chosen, err := c.Call.open(a)
	if err != nil {
		return err
	}
	frozen, err := hosted.Total(a.ctx, c.Call.ID)
	if err == nil && frozen == nil {
		frozen, err = c.freeze(a, hosted, chosen)
	}
	if err != nil {
		return err
	}
	if err := hosted.CheckStillReleased(a.ctx, frozen); err != nil {
		return err
	}
	chosen = slices.DeleteFunc(chosen, func(to node.Published) bool { return frozen.Runs[to.Org] != 0 || to.Version != frozen.Version })
	recipients, err := awaited(a, hosted, chosen)
	if err != nil {
		return err
	}
	if len(recipients) == 0 {
		return errNobodyToShareWith
	}
	did := fmt.Sprintf("has a frozen total of %d carriers, which is shared with", frozen.Total.Carriers)
	return notifyEach(a, recipients, did, func(to node.Published) error { return hosted.Share(a.ctx, frozen, to.Org) })
}

var errNobodyToShareWith = errors.New("a total is for carriers that are not in it and have yet to release, and there is none")

// freeze does not use up the call's one total on a combination that is empty, or that nobody would be sent.
func (c *nodeShare) freeze(a *app, hosted *node.Client, chosen []node.Published) (*node.FrozenTotal, error) {
	_, all, err := recipientFlags{ID: c.Call.ID}.open(a)
	if err != nil {
		return nil, err
	}
	gathered, err := hosted.Gather(a.ctx, all, 0)
	if err != nil {
		return nil, err
	}
	if len(gathered.Included) < messages.MinTotalCarriers {
		return nil, fmt.Errorf(
			"a total needs the released results of %d carriers, and has %d",
			messages.MinTotalCarriers,
			len(gathered.Included),
		)
	}
	isUnfit := func(to node.Published) bool {
		return slices.Contains(gathered.Included, to.Org) || to.Version != gathered.Version
	}
	recipients, err := awaited(a, hosted, slices.DeleteFunc(slices.Clone(chosen), isUnfit))
	if err != nil {
		return nil, err
	}
	if len(recipients) == 0 {
		return nil, errNobodyToShareWith
	}
	options := combine.Options{MinCarriers: messages.MinTotalCarriers, WithoutExtremes: true}
	options.Disjoint, err = c.Shown.sets(a.ctx, hosted, gathered.Deliveries[0].Manifest)
	if err != nil {
		return nil, err
	}
	total, err := combineGathered(a, gathered, options)
	if err != nil {
		return nil, err
	}
	if total.PageCount() == 0 {
		return nil, fmt.Errorf("no row has %d carriers behind it yet, so nothing is shared", messages.MinTotalCarriers)
	}
	for _, text := range hidingNotes(total, options) {
		note("%s", text)
	}
	return hosted.Freeze(a.ctx, gathered, total.Result)
}

// awaited returns those of the recipients that have yet to send a result, or to release one.
func awaited(a *app, hosted *node.Client, recipients []node.Published) (found []node.Published, err error) {
	standings, err := hosted.Standings(a.ctx, recipients)
	for i, standing := range standings {
		if standing.IsAwaited() {
			found = append(found, recipients[i])
		}
	}
	return found, err
}

type nodeRemind struct {
	Call recipientFlags `embed:""`
}

func (c *nodeRemind) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	recipients, err = awaited(a, hosted, recipients)
	if err != nil {
		return err
	}
	if len(recipients) == 0 {
		return present(a, notified{ID: c.Call.ID, Carriers: []string{}}, func(notified) { say("%s waits for no carrier.", c.Call.ID) })
	}
	return notifyEach(a, recipients, "has a reminder on its way to", func(to node.Published) error { return hosted.Remind(a.ctx, to) })
}
