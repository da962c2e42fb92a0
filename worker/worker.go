// Package worker is the process: it reads the configuration, wires the domains
// to the ledger, the broker and HTTP, and stops them in order.
package worker

import (
	"context"
	"errors"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/worker/api"
	"github.com/datacall/datacall/worker/broker"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/notify"
	"github.com/datacall/datacall/worker/tokens"
)

// Worker is one process's share of a carrier's work. Any number can run side by side.
type Worker struct {
	config Config
	log    zerolog.Logger

	ledger   *ledger.Ledger
	sandbox  *sqlexec.Sandbox
	broker   *broker.Broker // It is nil without a nats.url.
	notifier *notify.Notifier
	tokens   *tokens.Store
	calls    *calls.Service
	loads    *loads.Service
	feeds    *feeds.Service
	elements *elements.Service

	mux      *http.ServeMux
	api      *api.Server
	listener net.Listener
	metrics  *prometheus.Registry
	jobs     []ledger.Kind
	// closers run in reverse.
	closers  []func()
	stopping atomic.Bool
}

// Open checks the configuration and the database roles, migrates the ledger and
// takes the API's address. It needs Postgres, and does not wait for the broker.
// Call [Worker.Run] next.
func Open(ctx context.Context, config Config, log zerolog.Logger) (*Worker, error) {
	if err := config.checkForWorker(); err != nil {
		return nil, err
	}
	w := &Worker{config: config, log: log, mux: http.NewServeMux(), metrics: prometheus.NewRegistry()}
	for _, step := range []func(context.Context) error{w.openShared, w.openLoads, w.openRecords, w.openCalls, w.openRelay, w.openConsole} {
		if err := step(ctx); err != nil {
			w.close()
			return nil, err
		}
	}
	if err := w.openListener(); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// openShared opens what every domain uses.
func (w *Worker) openShared(ctx context.Context) (err error) {
	w.notifier, err = notify.New(w.config.Notify)
	if err != nil {
		return &ConfigError{err}
	}
	w.ledger, err = ledger.Open(ctx, w.config.DatabaseURL, w.config.Ledger, w.log)
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.ledger.Close)
	w.tokens, err = tokens.Open(ctx, w.ledger)
	if err != nil {
		return err
	}
	w.api = api.New(w.mux, w.tokens, w.config.API.Limits, w.config.Ledger.Connections, w.log)
	w.addProbes()
	w.jobs = append(w.jobs, w.notifier.Job())
	w.metrics.MustRegister(w.ledger.Collectors()...)
	w.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "datacall_build_info", Help: "Always 1, labelled with what is running.",
			ConstLabels: prometheus.Labels{"version": Version(), "goversion": runtime.Version(), "org": w.config.Org},
		}, func() float64 { return 1 }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "datacall_ready", Help: "1 while this worker can work, as /readyz says."},
			func() float64 {
				if _, err := w.Ready(context.Background()); err != nil {
					return 0
				}
				return 1
			}))
	return nil
}

// Address is where the API listens, or nil on standby.
func (w *Worker) Address() net.Addr {
	if w.listener == nil {
		return nil
	}
	return w.listener.Addr()
}

// Run works until ctx ends. It then takes nothing new, gives what is running
// its grace, hands the rest back to the ledger, and closes everything.
func (w *Worker) Run(ctx context.Context) error {
	defer w.close()
	settings := w.config.sharedSettings(w.calls.SigningKey())
	w.ledger.ShowSettings(settings)
	w.comparePeers(ctx)
	w.log.Info().Str("org", w.config.Org).Str("version", Version()).Str("listen", w.config.API.Listen).Bool("standby", w.listener == nil).
		Str("signing_key", w.calls.SigningKey()).Str("settings", settings).Msg("worker started")
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { w.stopping.Store(true) })
	group.Go(func() error { return w.serveHTTP(ctx) })
	group.Go(func() error { return w.serveNode(ctx) })
	group.Go(func() error {
		w.ledger.Run(ctx, w.jobs...)
		return nil
	})
	group.Go(func() error {
		w.reap(ctx)
		return nil
	})
	err := group.Wait()
	w.log.Info().Msg("worker stopped")
	return err
}

func (w *Worker) serveNode(ctx context.Context) error {
	if w.broker != nil {
		return w.broker.Serve(ctx, nodeHandlers{w.calls, w})
	}
	w.log.Info().Msg("nats.url is not set: this worker takes filings, and no calls from a node")
	w.ledger.GoOnWithoutStream(ctx)
	return nil
}

// reap ends the pattern backends that dead workers left running.
func (w *Worker) reap(ctx context.Context) {
	for ctx.Err() == nil {
		if ended, err := w.sandbox.Reap(ctx); err != nil {
			w.log.Debug().Err(err).Msg("cannot look for abandoned backends")
		} else if ended > 0 {
			w.log.Warn().Int("backends", ended).Msg("ended the backends of a dead worker")
		}
		select {
		case <-ctx.Done():
		case <-time.After(w.config.Ledger.Lease / 2):
		}
	}
}

// Ready names the part that keeps the worker from working, and why.
func (w *Worker) Ready(ctx context.Context) (part string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if w.stopping.Load() {
		return "stopping", errors.New("the worker is stopping")
	}
	if w.broker != nil {
		if err := w.broker.Ready(); err != nil {
			return "broker", err
		}
	}
	if err := w.ledger.Ping(ctx); err != nil {
		return "ledger", err
	}
	if w.broker != nil {
		if err := w.ledger.Compared(ctx); err != nil {
			return "ledger", err
		}
	}
	return "sandbox", w.sandbox.Ping(ctx)
}

func (w *Worker) close() {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
}
