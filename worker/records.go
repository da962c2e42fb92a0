package worker

import (
	"context"

	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/records"
)

// RecordSettings are the settings for records and elements.
type RecordSettings struct {
	Elements elements.Options `yaml:"elements"`
}

func defaultRecordSettings() RecordSettings { return RecordSettings{} }

type recording struct {
	elements *elements.Service
}

func (w *Worker) openRecords(ctx context.Context) (err error) {
	w.api.AddRecords(&records.Service{Ledger: w.ledger, Schemas: w.config.Schemas})
	w.elements, err = elements.Open(ctx, elements.Config{Options: w.config.Elements, Schema: w.config.Schemas.Base, Ledger: w.ledger})
	if err != nil {
		return err
	}
	w.api.AddElements(w.elements)
	w.jobs = append(w.jobs, w.elements.Jobs()...)
	w.metrics.MustRegister(w.elements.Collectors()...)
	return nil
}
