package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// startLimit leaves room for crash recovery through a full write-ahead log.
	startLimit    = 5 * time.Minute
	probeInterval = 10 * time.Millisecond
	portAttempts  = 5
)

// PostgresOptions configure StartPostgres.
type PostgresOptions struct {
	// Dir keeps the data, the log and the passwords. It is created if missing.
	Dir string
	// Port is the loopback port. 0 picks a free one.
	Port int
	// Durable keeps commits through a power cut. Without it they outlive only a crash of the server.
	Durable bool
}

// Postgres is a server that runs as a child of this process. Its methods are
// safe for concurrent use.
type Postgres struct {
	dir      *serverDir
	binaries binaries
	cluster  cluster
	password string
	port     int

	mu         sync.Mutex
	postmaster *process // nil while the server is down
	stopped    bool
}

// StartPostgres starts a server, on the data in options.Dir if there is any,
// and returns once it accepts connections. ctx bounds only the start.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	dir, err := claimDir(options.Dir, "postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{dir: dir, binaries: installedAt(""), cluster: cluster{dir: dir.path, durable: options.Durable}, port: options.Port}
	if err := p.open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start Postgres: %w", err), p.Stop())
	}
	return p, nil
}

func (p *Postgres) open(ctx context.Context) error {
	major, err := p.cluster.major()
	if err != nil {
		return err
	}
	found, err := findBinaries(ctx, major)
	if err != nil {
		return err
	}
	p.binaries, p.cluster.binDir = found, found.dir
	p.password, err = p.dir.password(superuser)
	if err != nil {
		return err
	}
	if major == 0 {
		if err := p.cluster.create(ctx, p.password); err != nil {
			return err
		}
	}
	if p.port != 0 {
		return p.Start(ctx)
	}
	// Another process can take a free port before the server binds it.
	for attempt := 1; ; attempt++ {
		p.port, err = freePort()
		if err != nil {
			return err
		}
		err := p.Start(ctx)
		if err == nil || attempt == portAttempts || !strings.Contains(err.Error(), "could not bind") {
			return err
		}
	}
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// SuperuserURL connects to the maintenance database as the superuser.
func (p *Postgres) SuperuserURL() string { return p.url(superuser, p.password, maintenanceDatabase) }

// Port is the loopback port that the server listens on.
func (p *Postgres) Port() int { return p.port }

// BinDir is the directory of the server's programs, psql among them.
func (p *Postgres) BinDir() string { return p.binaries.dir }

func (p *Postgres) url(role, password, database string) string {
	address := url.URL{
		Scheme: "postgres", User: url.UserPassword(role, password), Host: net.JoinHostPort(loopback, strconv.Itoa(p.port)),
		Path: "/" + database, RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Start brings the server back on the same port after Crash. It does nothing if the server is up.
func (p *Postgres) Start(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return errors.New("the server was stopped for good: use StartPostgres")
	}
	if p.postmaster != nil {
		return nil
	}
	postmaster, err := p.cluster.serve(p.port)
	if err != nil {
		return err
	}
	if err := p.awaitReady(ctx, postmaster); err != nil {
		return errors.Join(p.cluster.explain(err), postmaster.stop(immediateShutdown))
	}
	p.postmaster = postmaster
	return nil
}

func (p *Postgres) awaitReady(ctx context.Context, postmaster *process) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for !p.cluster.ready(postmaster) {
		select {
		case <-postmaster.exited:
			return fmt.Errorf("the server exited (%s)", postmaster.cmd.ProcessState)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(probeInterval):
		}
	}
	conn, err := pgconn.Connect(ctx, p.SuperuserURL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Crash stops the server at once, with no checkpoint, as a fault would. Start brings it back.
func (p *Postgres) Crash() error { return p.shutdown(immediateShutdown) }

// Restart stops the server cleanly and starts it on the same port.
func (p *Postgres) Restart(ctx context.Context) error {
	if err := p.shutdown(fastShutdown); err != nil {
		return err
	}
	return p.Start(ctx)
}

// Stop ends every session, waits for the server to exit and frees the
// directory, whose data stays. It is safe to repeat.
func (p *Postgres) Stop() error {
	p.mu.Lock()
	repeated := p.stopped
	p.stopped = true
	p.mu.Unlock()
	err := p.shutdown(fastShutdown)
	if err != nil || repeated {
		return err
	}
	return errors.Join(p.binaries.release(), p.dir.release())
}

func (p *Postgres) shutdown(mode shutdownMode) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.postmaster == nil {
		return nil
	}
	if err := p.postmaster.stop(mode); err != nil {
		return fmt.Errorf("stop Postgres: %w", err)
	}
	p.postmaster = nil
	return nil
}
