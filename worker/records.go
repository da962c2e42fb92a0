package worker

import "context"

// RecordSettings are the settings for records.
type RecordSettings struct{}

func defaultRecordSettings() RecordSettings { return RecordSettings{} }

type recording struct{}

func (w *Worker) openRecords(context.Context) error { return nil }
