package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/worker/broker"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/console"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/elements/deliveries"
	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/quality"
	"github.com/datacall/datacall/worker/records"
	"github.com/datacall/datacall/worker/tokens"
	"github.com/datacall/datacall/worker/totals"
)

// Each step here opens a domain, and adds its jobs, routes and metrics. Loads come first, since the others keep their account.

func (w *Worker) openQuality(ctx context.Context) error {
	service, err := quality.Open(ctx, w.ledger, w.config.HDS(), w.config.RowFilters)
	if err != nil {
		return err
	}
	w.jobs = append(w.jobs, service.Jobs()...)
	w.api.AddQuality(service)
	return nil
}

func (w *Worker) openLoads(ctx context.Context) (err error) {
	if err := w.openQuality(ctx); err != nil {
		return err
	}
	if err := errors.Join(w.config.Loads.Check(), w.config.Feeds.Check()); err != nil {
		return &ConfigError{err}
	}
	// The sandbox is opened later, with the calls.
	claim := func(pid uint32) func() { return w.sandbox.ClaimRehearsal(pid) }
	w.loads, err = loads.Open(ctx, loads.Config{
		Options: w.config.Loads, Schemas: w.config.Schemas, RowFilters: w.config.RowFilters,
		Expressions: mapping.ExpressionRole{URL: w.config.RehearsalURL, Claim: claim},
		Lease:       w.config.Ledger.Lease, Ledger: w.ledger, Log: w.log,
	})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.loads.Close)
	w.feeds, err = feeds.Open(ctx, feeds.Config{
		Options: w.config.Feeds, Grace: w.config.ShutdownGrace, Ledger: w.ledger, Loads: w.loads, Notifier: w.notifier,
	})
	if err != nil {
		return err
	}
	w.jobs = slices.Concat(w.jobs, w.loads.Jobs(), w.feeds.Jobs())
	w.api.AddLoads(w.loads)
	w.api.AddFeeds(w.feeds)
	w.metrics.MustRegister(append(w.loads.Collectors(), w.feeds.Collectors()...)...)
	return nil
}

func (w *Worker) openRecords(ctx context.Context) (err error) {
	w.api.AddRecords(&records.Service{Ledger: w.ledger, Schemas: w.config.Schemas, Loads: w.loads})
	config := elements.Config{Options: w.config.Elements, Schema: w.config.Schemas.Base, Ledger: w.ledger, Loads: w.loads}
	w.elements, err = elements.Open(ctx, config)
	if err != nil {
		return err
	}
	w.api.AddElements(w.elements)
	w.api.AddDeliveries(deliveries.New(config, w.elements))
	w.jobs = append(w.jobs, w.elements.Jobs()...)
	w.metrics.MustRegister(w.elements.Collectors()...)
	return nil
}

func (w *Worker) openTotals(ctx context.Context) error {
	service, err := totals.Open(ctx, w.ledger, w.sandbox)
	if err != nil {
		return err
	}
	w.api.AddTotals(service)
	return nil
}

func (w *Worker) openCalls(ctx context.Context) (err error) {
	w.sandbox, err = sqlexec.Open(ctx, w.config.Sandbox())
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.sandbox.Close)
	if err := w.openTotals(ctx); err != nil {
		return err
	}
	config := calls.Config{
		Org: w.config.Org, Options: w.config.Calls, Policy: w.config.policy(), SigningKey: w.config.SigningKey,
		Grace: w.config.ShutdownGrace, Ledger: w.ledger, Sandbox: w.sandbox, Notifier: w.notifier, Log: w.log,
	}
	if w.config.NATS.URL != "" {
		w.broker, err = broker.Connect(w.config.Org, w.config.NATS, w.log)
		if err != nil {
			return err
		}
		w.closers = append(w.closers, w.broker.Close)
		config.Node, config.Stream = w.broker, w.broker
	}
	w.calls, err = calls.Open(ctx, config)
	if err != nil {
		return err
	}
	w.jobs = append(w.jobs, w.calls.Jobs()...)
	w.api.AddCalls(w.calls)
	w.metrics.MustRegister(w.calls.Collectors()...)
	return nil
}

func (w *Worker) openRelay(ctx context.Context) error {
	if w.broker == nil {
		return nil
	}
	relay, err := w.ledger.Relay(ctx, w.broker, w.calls.Reconcile)
	w.jobs = append(w.jobs, relay)
	w.metrics.MustRegister(w.broker.Collectors()...)
	return err
}

func (w *Worker) openConsole(context.Context) error {
	w.api.AddTickets()
	return console.Mount(w.mux, console.Config{
		Front: w.api, Tokens: w.tokens, Provider: tokens.NewProvider(w.config.OIDC, w.log),
		Calls: w.calls, Loads: w.loads, Feeds: w.feeds, Elements: w.elements,
	})
}
