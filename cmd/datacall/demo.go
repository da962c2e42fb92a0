package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/feeds"
	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

type demoCommand struct {
	Transactions uint   `default:"50000" placeholder:"N" help:"The size of the generated book: ${default} by default."`
	Seed         uint64 `default:"1" help:"Which book to generate."`
	SaveBook     string `placeholder:"PATH" help:"Only write the book: a statistical plan file, or a directory of market extracts."`
	Pack         string `default:"auto" enum:"auto,homeowners,market" help:"Whose book to save: ${enum}."`
	Varied       bool   `help:"Spread the book over three companies and 900 ZIP codes."`
}

// demo plays the hosted node and the carrier's reviewer, through the same clients as the other commands.
type demo struct {
	*app
	book    sample.Book
	carrier *client.Client
	hosted  *node.Client
	call    node.Published
}

// Run uses none of the user's settings, so it can reach nothing but its own servers.
func (c *demoCommand) Run(a *app) (err error) {
	book := sample.Book{Seed: c.Seed, Transactions: int(c.Transactions), Varied: c.Varied}
	if book.Transactions < 1 {
		return usageError("--transactions must be at least 1")
	}
	if c.SaveBook != "" {
		return c.save(book)
	}
	if c.Pack != "auto" {
		return usageError("--pack goes with --save-book: the demo's call is the auto coverage report")
	}
	signal.Ignore(syscall.SIGPIPE) // `demo | head` must still clean up.
	dir, err := os.MkdirTemp("", "datacall-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	step("setup", "Starting Postgres and NATS JetStream in a temporary directory")
	s, err := startStack(a.ctx, dir, worker.DefaultConfig(), false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if err := s.startWorker(a.ctx, zerolog.Nop()); err != nil {
		return err
	}
	a.config = s.config
	d := &demo{app: a, book: book, call: node.Published{Org: s.config.Org, CallID: "auto-2023-2024", Version: 1}}
	d.carrier, err = a.api()
	if err != nil {
		return err
	}
	d.hosted, err = a.node()
	if err != nil {
		return err
	}
	for _, act := range []func() error{d.load, d.publish, d.review, d.receive, d.conclude} {
		if err := act(); err != nil {
			return err
		}
	}
	return nil
}

func (c *demoCommand) save(book sample.Book) error {
	if c.Pack == "homeowners" {
		book.Line = sample.Homeowners
	}
	if c.Pack != "market" {
		return saveFile(c.SaveBook, book.WritePlan)
	}
	if err := os.MkdirAll(c.SaveBook, 0o700); err != nil {
		return err
	}
	market := sample.Market{Seed: book.Seed, Terms: book.Transactions}
	for i, name := range sample.ExtractNames {
		write := func(w io.Writer) error { return market.WriteExtract(i, w) }
		if err := saveFile(filepath.Join(c.SaveBook, name), write); err != nil {
			return err
		}
	}
	return nil
}

func step(who, format string, args ...any) { note("%-8s %s", who, fmt.Sprintf(format, args...)) }

func (d *demo) load() error {
	feed, err := d.carrier.ApplyFeed(d.ctx, client.Upload{Body: bytes.NewReader(feeds.AutoStatPlan)})
	if err != nil {
		return err
	}
	plan, generated := io.Pipe()
	defer plan.Close()
	go func() { generated.CloseWithError(d.book.WritePlan(generated)) }()
	step("carrier", "Loading a statistical plan file of %d generated transactions, through the feed %s", d.book.Transactions, feed.Name)
	run, err := d.carrier.RunFeed(
		d.ctx,
		feed.Name,
		client.Upload{Name: "demo.txt", Body: plan},
		client.FeedRun{Params: []string{"year=2025"}},
	)
	if err == nil {
		step("worker", "%s", run.Records())
	}
	return err
}

func (d *demo) publish() error {
	identity, err := d.carrier.Carrier(d.ctx)
	if err != nil {
		return err
	}
	if err := d.hosted.Enrol(d.ctx, node.Carrier{Org: identity.Org, Key: identity.SigningKey}); err != nil {
		return err
	}
	pattern, err := script.Parse("auto-coverage.yaml", patterns.AutoCoverage)
	if err != nil {
		return err
	}
	step("node", "Publishing call %s: the auto coverage report for 2023 and 2024", d.call.CallID)
	return d.hosted.Publish(d.ctx, d.call.Org, &messages.Call{
		ID: d.call.CallID, Version: d.call.Version, Name: pattern.Name, Requester: "Demo insurance department", Line: "personal auto",
		Purpose: "Premium and losses by coverage", Pattern: pattern,
		Params: messages.Arguments{"from": "2023-01-01", "to": "2025-01-01", "valued": "2025-12-31"},
	})
}

// reach waits for the call to be in a state at the carrier.
func (d *demo) reach(state messages.State) (call *client.Call, err error) {
	err = await(d.ctx, func() error {
		call, err = d.carrier.Call(d.ctx, d.call.CallID, 0)
		if err == nil && call.State != state && call.State != messages.StateFailed {
			return fmt.Errorf("the call is %s, and not %s", call.State, state)
		}
		return err
	})
	if err == nil && call.State == messages.StateFailed {
		err = errors.New(call.CurrentRun().Error)
	}
	return call, err
}

// pass waits at a gate, and opens it for what was shown there.
func (d *demo) pass(waiting messages.State, gate messages.Action, tell func(*client.Call)) error {
	call, err := d.reach(waiting)
	if err != nil {
		return err
	}
	tell(call)
	_, err = d.carrier.Decide(d.ctx, call.ID, gate, client.Decision{Digest: call.Digest})
	return err
}

func (d *demo) review() error {
	err := d.pass(messages.StateOffered, messages.ActionApprove, func(call *client.Call) {
		step("worker", "Acknowledged it; nothing runs until a person approves")
		step("carrier", "Approving the pattern and its parameters (digest %.12s)", call.Digest)
	})
	if err != nil {
		return err
	}
	return d.pass(messages.StateHeld, messages.ActionSend, func(call *client.Call) {
		step("worker", "Ran it in the sandbox; %d rows are held for review", call.CurrentRun().Rows)
		step("carrier", "Sending that result (digest %.12s)", call.Digest)
	})
}

func (d *demo) receive() error {
	delivery, err := d.hosted.Result(d.ctx, d.call, time.Minute)
	if err != nil {
		return err
	}
	step("node", "Verified the carrier's signature; checking each page against the manifest\n")
	if err := (resultFlags{Format: "table"}).print(d.app, delivery.Result, deliveryFacts(delivery)...); err != nil {
		return err
	}
	note("")
	step("node", "Confirming receipt")
	return d.hosted.Confirm(d.ctx, delivery)
}

func (d *demo) conclude() error {
	err := d.pass(
		messages.StateReceived,
		messages.ActionRelease,
		func(*client.Call) { step("carrier", "Releasing the result for the regulator's report") },
	)
	if err != nil {
		return err
	}
	step("node", "Closing the call, with the disposition delete")
	if err := d.hosted.CloseCall(d.ctx, d.call, messages.DispositionDelete, nil); err != nil {
		return err
	}
	if _, err := d.reach(messages.StateClosed); err != nil {
		return err
	}
	audit, err := d.carrier.Audit(d.ctx, d.call.CallID)
	if err != nil {
		return err
	} else if !audit.Verified {
		return errors.New(audit.Problem)
	}
	step("worker", "Deleted the rows; the audit trail of %d entries stays, and verifies", len(audit.Entries))
	return nil
}
