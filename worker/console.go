package worker

import "context"

func (w *Worker) openConsole(context.Context) error { return nil }
