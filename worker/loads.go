package worker

import (
	"context"

	"github.com/datacall/datacall/worker/loads"
)

// LoadSettings are the settings for loads.
type LoadSettings struct {
	Loads loads.Options `yaml:"loads"`
}

func defaultLoadSettings() LoadSettings { return LoadSettings{Loads: loads.DefaultOptions} }

type loading struct {
	loads *loads.Service
}

func (w *Worker) openLoads(ctx context.Context) (err error) {
	w.loads, err = loads.Open(ctx, loads.Config{
		Options: w.config.Loads, Schemas: w.config.Schemas, ExpressionURL: w.config.RehearsalURL,
		Lease: w.config.Ledger.Lease, Ledger: w.ledger, Log: w.log,
	})
	if err != nil {
		return err
	}
	w.jobs = append(w.jobs, w.loads.Jobs()...)
	w.api.AddLoads(w.loads)
	w.metrics.MustRegister(w.loads.Collectors()...)
	return nil
}
