package worker

import (
	"context"

	"github.com/datacall/datacall/worker/records"
)

// RecordSettings are the settings for records.
type RecordSettings struct{}

func defaultRecordSettings() RecordSettings { return RecordSettings{} }

type recording struct{}

func (w *Worker) openRecords(context.Context) error {
	w.api.AddRecords(&records.Service{Ledger: w.ledger, Schema: w.config.Schemas.Base})
	return nil
}
