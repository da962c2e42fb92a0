package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/datacall/datacall/messages/node"
)

type nodeCommand struct {
	Init     nodeInit     `cmd:"" help:"Write a new node's settings and its broker's."`
	Doctor   nodeDoctor   `cmd:"" help:"Check the broker and each carrier, and say how to fix what is wrong."`
	Key      nodeKey      `cmd:"" help:"Make a requester's key for signing calls, and print its public half."`
	Schema   nodeSchema   `cmd:"" help:"Ask a carrier which packs, tables, columns and rules a pattern can use."`
	Publish  nodePublish  `cmd:"" help:"Publish a call to one or more carriers."`
	Results  nodeResults  `cmd:"" help:"Verify and print a result, then confirm receipt."`
	Events   nodeEvents   `cmd:"" help:"Print what the carriers have reported on a call."`
	Status   nodeStatus   `cmd:"" help:"Ask each carrier where a call stands."`
	List     nodeList     `cmd:"" help:"List calls, with who is overdue."`
	Remind   nodeRemind   `cmd:"" help:"Remind the reviewers of each carrier that has yet to send or release."`
	Share    nodeShare    `cmd:"" help:"Show the total of the released results, once, to the carriers that have yet to release."`
	Resend   nodeResend   `cmd:"" help:"Ask again for a call's events, and for pages that are lost or damaged."`
	Cancel   nodeCancel   `cmd:"" help:"Withdraw a call that has not been answered."`
	Close    nodeClose    `cmd:"" help:"End a call, and say what becomes of its result."`
	Carriers nodeCarriers `cmd:"" help:"Enrol carriers."`
	Accounts nodeAccounts `cmd:"" help:"Write the broker's accounts file, whole, from the roster."`
	Roster   nodeRoster   `cmd:"" help:"Save and restore the enrolments and calls, which only the broker has."`
	Serve    nodeServe    `cmd:"" help:"Answer carriers that ask for their calls."`
}

// recipientFlags name a call and the carriers that a command is about.
type recipientFlags struct {
	ID      string   `arg:"" help:"The call's id."`
	Carrier []string `aliases:"to,from" placeholder:"ORG" help:"Only this carrier, in place of all that the call was published to."`
}

// open falls back on the carriers' streams for a call that another program published.
func (f recipientFlags) open(a *app) (*node.Client, []node.Published, error) {
	hosted, err := a.node()
	if err != nil {
		return nil, nil, err
	}
	all, err := hosted.Recipients(a.ctx, f.ID)
	if err == nil && len(all) == 0 && len(f.Carrier) == 0 {
		all, err = hosted.OnStreams(a.ctx, f.ID)
	}
	if err != nil || len(all) > 0 && len(f.Carrier) == 0 {
		return hosted, all, err
	}
	orgs := f.Carrier
	if len(orgs) == 0 && a.config.Org != "" {
		orgs = []string{a.config.Org}
	}
	var chosen []node.Published
	for _, org := range slices.Compact(slices.Sorted(slices.Values(orgs))) {
		if at := slices.IndexFunc(all, func(p node.Published) bool { return p.Org == org }); at >= 0 {
			chosen = append(chosen, all[at])
		} else if events, err := hosted.Events(a.ctx, org, f.ID); err != nil {
			return nil, nil, err
		} else if len(events) > 0 {
			chosen = append(chosen, node.Published{Org: org, CallID: f.ID})
		} else {
			return nil, nil, &unknownCallError{node.Published{Org: org, CallID: f.ID}}
		}
	}
	if len(chosen) == 0 {
		return nil, nil, fmt.Errorf("no call %s has been published", f.ID)
	}
	return hosted, chosen, nil
}

type unknownCallError struct{ node.Published }

func (e *unknownCallError) Error() string {
	return fmt.Sprintf("no call %s has been published to %s", e.CallID, e.Org)
}

// notified is the outcome of a message to each of some carriers.
type notified struct {
	ID       string   `json:"id"`
	Carriers []string `json:"carriers"`
}

// notifyEach goes on past a carrier that fails, so that one cannot keep a message from the others.
func notifyEach(a *app, recipients []node.Published, did string, notify func(node.Published) error) (failures error) {
	done := notified{ID: recipients[0].CallID, Carriers: []string{}}
	for _, recipient := range recipients {
		if err := notify(recipient); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", recipient.Org, err))
		} else {
			done.Carriers = append(done.Carriers, recipient.Org)
		}
	}
	if len(done.Carriers) == 0 {
		return failures
	}
	return errors.Join(failures, present(a, done, func(notified) { say("%s %s %s.", done.ID, did, cellText(done.Carriers)) }))
}

type nodeResend struct {
	Call recipientFlags `embed:""`
}

func (c *nodeResend) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if err != nil {
		return err
	}
	return notifyEach(a, recipients, "is asked for again from", func(to node.Published) error {
		dropped, err := hosted.DropDamagedPages(a.ctx, to)
		if dropped > 0 {
			note("Pages from %s that did not match their manifest were removed (%d).", to.Org, dropped)
		}
		return errors.Join(err, hosted.Resend(a.ctx, to))
	})
}

type nodeServe struct{}

func (*nodeServe) Run(a *app) error {
	log, err := a.logger()
	if err != nil {
		return err
	}
	hosted, err := a.node()
	if err != nil {
		return err
	}
	return hosted.Serve(a.ctx, func() { log.Info().Msg("serving the roster") }, func(err error) { log.Warn().Err(err).Send() })
}
