// Package streams is what the node and the worker share of NATS: how to
// connect, and the settings of a carrier's streams.
package streams

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Connection says how to reach a broker.
type Connection struct {
	// URL may list several servers, separated by commas, and hold a user and password.
	URL string `yaml:"url"`
	// Credentials is the path of a .creds file, with a JWT and its seed.
	Credentials string `yaml:"credentials"`
	// NKey is the path of a file with an nkey seed.
	NKey string `yaml:"nkey"`
	// CA is the path of the certificates to trust, in place of the system's.
	CA string `yaml:"ca"`
	// Cert and Key are the paths of a client certificate, for mutual TLS.
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// Domain is the JetStream domain that has the streams. The default is that of the server connected to.
	Domain string `yaml:"domain"`
}

// Connect opens a connection that never stops trying to reconnect.
func (c Connection) Connect(name string, options ...nats.Option) (*nats.Conn, error) {
	if c.URL == "" {
		return nil, errors.New("nats.url is not set: give DATACALL_NATS_URL, or source the env file of `datacall dev`")
	}
	options = append([]nats.Option{nats.Name(name), nats.MaxReconnects(-1)}, options...)
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(c.Credentials))
	}
	if c.NKey != "" {
		nkey, err := nats.NkeyOptionFromSeed(c.NKey)
		if err != nil {
			return nil, fmt.Errorf("nats.nkey: %w", err)
		}
		options = append(options, nkey)
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	if c.Cert != "" || c.Key != "" {
		options = append(options, nats.ClientCert(c.Cert, c.Key))
	}
	conn, err := nats.Connect(c.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// JetStream reaches the streams over conn, in whichever domain they are.
func (c Connection) JetStream(conn *nats.Conn, options ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	return jetstream.NewWithAPIPrefix(conn, c.APIPrefix(), options...)
}

// APIPrefix starts the subjects of JetStream's API.
func (c Connection) APIPrefix() string {
	if c.Domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + c.Domain + ".API."
}

// IsInbox reports whether a reply subject is a client's inbox, or the stand-in
// that the server gives one from another account.
func IsInbox(reply string) bool {
	return strings.HasPrefix(reply, "_INBOX") || strings.HasPrefix(reply, "_R_.")
}
