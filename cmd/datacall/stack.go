package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/broker"
	"github.com/datacall/datacall/worker/client"
)

// stack is the embedded servers of demo and dev, with the settings that reach them.
type stack struct {
	config worker.Config
	// stops run in reverse.
	stops []func() error
	// failed gets the error of a worker that ends before it is told to.
	failed chan error
}

// stackMemory is what a directory keeps so that its env file stays the same across starts.
type stackMemory struct {
	Postgres, NATS, API int
	Org, Token          string
}

// startStack starts Postgres and NATS in dir. config supplies every setting but the addresses.
func startStack(ctx context.Context, dir string, config worker.Config, durable bool) (_ *stack, err error) {
	s := &stack{config: config, failed: make(chan error, 1)}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.stop())
		}
	}()
	var memory stackMemory
	memoryFile := filepath.Join(dir, "stack.json")
	if data, err := os.ReadFile(memoryFile); err == nil {
		if err := json.Unmarshal(data, &memory); err != nil {
			return nil, fmt.Errorf("%s: %w", memoryFile, err)
		}
	}

	postgres, err := local.StartPostgres(
		ctx,
		local.PostgresOptions{Dir: filepath.Join(dir, "postgres"), Port: freePort(memory.Postgres), Durable: durable},
	)
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, postgres.Stop)
	database, err := postgres.CreateHDS(ctx, "datacall")
	if err != nil {
		return nil, err
	}
	nats, err := local.StartNATS(local.NATSOptions{Dir: filepath.Join(dir, "nats"), Port: freePort(memory.NATS)})
	if err != nil {
		return nil, err
	}
	s.stops = append(s.stops, nats.Stop)

	defaults, c := worker.DefaultConfig(), &s.config
	c.AdminURL = database.AdminURL
	c.DatabaseURL = database.WorkerURL
	c.PatternURL = database.PatternURL
	c.RehearsalURL = database.RehearsalURL
	c.Schemas = defaults.Schemas
	c.DevAuto = ""
	c.NATS = broker.Options{Connection: streams.Connection{URL: nats.URL()}}
	memory.Postgres = postgres.Port()
	memory.NATS = nats.Port()
	memory.API = freePort(memory.API)
	c.API = worker.APIOptions{Listen: loopback(memory.API), URL: "http://" + loopback(memory.API), Limits: config.API.Limits}
	if memory.Org == "" {
		memory.Org = cmp.Or(c.Org, "9999")
	}
	c.Org = memory.Org
	if err := messages.CheckID("org", c.Org); err != nil {
		return nil, err
	}
	if memory.Token == "" {
		token, err := worker.BootstrapToken(ctx, *c, client.Caller{Name: "dev", Role: client.Admin}, true)
		if err != nil {
			return nil, err
		}
		memory.Token = token.Secret
	}
	c.Token = memory.Token
	return s, saveFile(memoryFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(memory) })
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// freePort is the preferred port if it is free, and otherwise any that is.
func freePort(preferred int) int {
	for _, port := range []int{preferred, 0} {
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			defer listener.Close()
			return listener.Addr().(*net.TCPAddr).Port
		}
	}
	return 0
}

// enrolOwnKey makes the stack's node trust its carrier. The rest of an earlier enrolment stays.
func (s *stack) enrolOwnKey(ctx context.Context) error {
	hosted, err := node.Connect(s.config.NATS.Connection, s.config.NATS.Settings)
	if err != nil {
		return err
	}
	defer hosted.Close()
	carrier, _, err := hosted.Carrier(ctx, s.config.Org)
	if err != nil {
		return err
	}
	carrier.Key, err = worker.SigningKey(ctx, s.config)
	if err != nil {
		return err
	}
	return hosted.Enrol(ctx, carrier)
}

// startWorker returns once the worker is ready.
func (s *stack) startWorker(ctx context.Context, log zerolog.Logger) error {
	w, err := worker.Open(ctx, s.config, log)
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		s.failed <- w.Run(running)
		close(s.failed)
	}()
	s.stops = append(s.stops, func() error {
		cancel()
		return <-s.failed
	})
	return await(ctx, func() error {
		_, err := w.Ready(ctx)
		return err
	})
}

// await returns check's last error if it has not passed within a minute.
func await(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *stack) stop() (err error) {
	for _, stop := range slices.Backward(s.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
