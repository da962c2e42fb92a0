package worker

import (
	"context"
	"slices"

	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/loads"
)

// LoadSettings are the settings for loads and feeds.
type LoadSettings struct {
	Loads loads.Options `yaml:"loads"`
	Feeds feeds.Options `yaml:"feeds"`
}

func defaultLoadSettings() LoadSettings {
	return LoadSettings{Loads: loads.DefaultOptions, Feeds: feeds.DefaultOptions}
}

type loading struct {
	loads *loads.Service
	feeds *feeds.Service
}

func (w *Worker) openLoads(ctx context.Context) (err error) {
	if err := w.config.Feeds.Check(); err != nil {
		return &ConfigError{err}
	}
	w.loads, err = loads.Open(ctx, loads.Config{
		Options: w.config.Loads, Schemas: w.config.Schemas, ExpressionURL: w.config.RehearsalURL,
		Lease: w.config.Ledger.Lease, Ledger: w.ledger, Log: w.log,
	})
	if err != nil {
		return err
	}
	w.feeds, err = feeds.Open(ctx, feeds.Config{Options: w.config.Feeds, Grace: w.config.ShutdownGrace, Ledger: w.ledger, Loads: w.loads, Notifier: w.notifier})
	if err != nil {
		return err
	}
	w.jobs = slices.Concat(w.jobs, w.loads.Jobs(), w.feeds.Jobs())
	w.api.AddLoads(w.loads)
	w.api.AddFeeds(w.feeds)
	w.metrics.MustRegister(append(w.loads.Collectors(), w.feeds.Collectors()...)...)
	return nil
}
