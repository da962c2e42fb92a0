package worker

import (
	"context"
	"fmt"
	"net/http"

	"github.com/datacall/datacall/worker/console"
)

func (w *Worker) openConsole(context.Context) error {
	w.api.AddTickets()
	w.mux.HandleFunc("GET /readyz/api", w.probeAPI)
	return console.Mount(w.mux, console.Config{
		Tokens: w.tokens, Calls: w.calls, Loads: w.loads, Feeds: w.feeds, Elements: w.elements, Explain: w.api.Explain,
	})
}

// probeAPI is for a load balancer. Unlike /readyz it ignores the broker, since
// reviews and loads go on while the node's is down.
func (w *Worker) probeAPI(response http.ResponseWriter, request *http.Request) {
	if w.stopping.Load() || w.ledger.Ping(request.Context()) != nil {
		http.Error(response, "not ready", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(response, "ready")
}
