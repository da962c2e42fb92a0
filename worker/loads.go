package worker

import "context"

// LoadSettings are the settings for loads.
type LoadSettings struct{}

func defaultLoadSettings() LoadSettings { return LoadSettings{} }

type loading struct{}

func (w *Worker) openLoads(context.Context) error { return nil }
