package worker

import (
	"context"

	"github.com/datacall/datacall/worker/console"
)

func (w *Worker) openConsole(context.Context) error {
	w.api.AddTickets()
	return console.Mount(w.mux, console.Config{Tokens: w.tokens, Calls: w.calls, Explain: w.api.Explain})
}
