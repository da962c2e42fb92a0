package worker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/datacall/datacall/worker/api"
	"github.com/datacall/datacall/worker/client"
)

// APIOptions say where the worker listens, and where the command line finds it.
type APIOptions struct {
	Listen string `yaml:"listen"`
	// Cert and Key are the paths of the listener's TLS certificate.
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// PlainHTTP allows listening beyond loopback without TLS, behind a proxy that adds it.
	PlainHTTP bool `yaml:"plain_http"`
	// Standby lets a worker whose address is taken work anyway, and take the address over once it is free.
	Standby bool `yaml:"standby"`

	api.Limits `yaml:",inline"`
	// URL and CA are for the command line.
	URL string `yaml:"url"`
	CA  string `yaml:"ca"`
}

func (o APIOptions) check() error {
	host, _, err := net.SplitHostPort(o.Listen)
	if err != nil {
		return fmt.Errorf("api.listen: %w", err)
	}
	if loopback := host == "localhost" || net.ParseIP(host).IsLoopback(); !loopback && o.Cert == "" && !o.PlainHTTP {
		return errors.New("api.listen is not a loopback address, so tokens and held rows would cross the network in the clear: " +
			"set api.cert and api.key, or api.plain_http if a proxy adds TLS")
	}
	return o.Check()
}

func (o APIOptions) listen() (net.Listener, error) {
	if o.Cert == "" && o.Key == "" {
		return net.Listen("tcp", o.Listen)
	}
	certificate, err := tls.LoadX509KeyPair(o.Cert, o.Key)
	if err != nil {
		return nil, fmt.Errorf("api.cert and api.key: %w", err)
	}
	return tls.Listen("tcp", o.Listen, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
}

func (w *Worker) openListener() (err error) {
	w.listener, err = w.config.API.listen()
	if errors.Is(err, syscall.EADDRINUSE) && w.config.API.Standby {
		return nil
	}
	return err
}

// addProbes serves what needs no token. None of it holds a value from the data.
func (w *Worker) addProbes() {
	w.mux.Handle("GET /metrics", promhttp.HandlerFor(w.metrics, promhttp.HandlerOpts{}))
	w.mux.HandleFunc("GET /healthz", func(response http.ResponseWriter, _ *http.Request) { fmt.Fprintln(response, "ok") })
	w.mux.HandleFunc("GET /readyz/api", w.probeAPI)
	w.mux.HandleFunc("GET /readyz", func(response http.ResponseWriter, request *http.Request) {
		if part, err := w.Ready(request.Context()); err != nil {
			http.Error(response, "not ready: "+part, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(response, "ready")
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

// serveHTTP returns once ctx has ended and open requests have had their grace.
func (w *Worker) serveHTTP(ctx context.Context) error {
	listener := w.listener
	for listener == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
			listener, _ = w.config.API.listen() // On standby, so failure is what is expected.
		}
	}
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	server := &http.Server{
		Handler: w.mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: client.MaxURLBytes,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    stdlog.New(w.log.With().Str("level", "warn").Logger(), "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(requests, w.config.ShutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
