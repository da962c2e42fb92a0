package local

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	natsUser = "datacall"
	// natsStoreLimit bounds what streams may reserve, not what is on disk, so it can exceed the disk.
	natsStoreLimit  = 1 << 40
	natsMemoryLimit = 1 << 30
	natsStartLimit  = time.Minute
)

// NATSOptions configure StartNATS.
type NATSOptions struct {
	// Dir keeps the streams and the password. It is created if missing.
	Dir string
	// Port is the loopback port. 0 picks a free one.
	Port int
}

// NATS is a JetStream server in this process.
type NATS struct {
	url  url.URL
	port int
	stop func() error
}

// StartNATS starts a server and returns once it accepts connections.
func StartNATS(options NATSOptions) (*NATS, error) {
	dir, err := claimDir(options.Dir, "nats")
	if err != nil {
		return nil, err
	}
	started, err := startNATSIn(dir, options.Port)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start NATS: %w", err), dir.release())
	}
	return started, nil
}

func startNATSIn(dir *serverDir, port int) (*NATS, error) {
	password, err := dir.password("nats")
	if err != nil {
		return nil, err
	}
	broker, err := server.NewServer(&server.Options{
		Host: loopback, Port: cmp.Or(port, server.RANDOM_PORT),
		Username: natsUser, Password: password,
		JetStream: true, StoreDir: dir.path,
		JetStreamMaxStore: natsStoreLimit, JetStreamMaxMemory: natsMemoryLimit,
		NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	var fatal fatalLog
	broker.SetLogger(&fatal, false, false)
	shutdown := func() {
		broker.Shutdown()
		broker.WaitForShutdown()
	}
	broker.Start()
	if fatal.first() != nil || !broker.ReadyForConnections(natsStartLimit) {
		shutdown()
		return nil, cmp.Or(fatal.first(), errors.New("the server did not become ready"))
	}
	address := broker.Addr().(*net.TCPAddr)
	return &NATS{
		url:  url.URL{Scheme: "nats", User: url.UserPassword(natsUser, password), Host: address.String()},
		port: address.Port,
		stop: sync.OnceValue(func() error {
			shutdown()
			return dir.release()
		}),
	}, nil
}

// URL is the address to connect to, with the password.
func (n *NATS) URL() string { return n.url.String() }

// Port is the port in use. Starting again with it and the same Dir gives the same URL.
func (n *NATS) Port() int { return n.port }

// Stop shuts the server down and keeps its streams. It is safe to repeat.
func (n *NATS) Stop() error { return n.stop() }

// fatalLog drops the server's log, except for the reason why it cannot start,
// which the server reports in no other way.
type fatalLog struct {
	mu  sync.Mutex
	err error
}

func (l *fatalLog) first() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, fmt.Errorf(format, args...))
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
