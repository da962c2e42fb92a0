package worker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/worker/api"
	"github.com/datacall/datacall/worker/broker"
	"github.com/datacall/datacall/worker/calls"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/feeds"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/notify"
	"github.com/datacall/datacall/worker/tokens"
)

// Config is every setting of every command. docs/configuration.md lists them.
type Config struct {
	// Org is the carrier's id.
	Org string `yaml:"org"`

	// The four libpq URLs of the HDS's database. Only init and expose use AdminURL.
	AdminURL     string `yaml:"admin_url"`
	DatabaseURL  string `yaml:"database_url"`
	PatternURL   string `yaml:"pattern_url"`
	RehearsalURL string `yaml:"rehearsal_url"`

	// Token is what the command line shows to the API.
	Token string `yaml:"token"`
	// SigningKey is the nkey seed that signs manifests.
	SigningKey string `yaml:"signing_key"`
	// ShutdownGrace is how long running work may go on after SIGTERM.
	ShutdownGrace time.Duration `yaml:"shutdown_grace"`
	// RowFilters are the tables whose row-level security is meant to hide rows. Reading any other that has it is an error.
	RowFilters []string `yaml:"row_filters"`
	// DevAuto is set by `dev --auto` to the digest of its DatabaseURL. It opens
	// every gate for that database, and does nothing for any other.
	DevAuto messages.Digest `yaml:"dev_auto"`

	Log      LogOptions             `yaml:"log"`
	API      APIOptions             `yaml:"api"`
	OIDC     tokens.ProviderOptions `yaml:"oidc"`
	NATS     broker.Options         `yaml:"nats"`
	Schemas  hds.Schemas            `yaml:"schemas"`
	Limits   session.Limits         `yaml:"limits"`
	Ledger   ledger.Options         `yaml:"ledger"`
	Calls    calls.Options          `yaml:"calls"`
	Policy   policy.Policy          `yaml:"policy"`
	Notify   notify.Options         `yaml:"notify"`
	Loads    loads.Options          `yaml:"loads"`
	Feeds    feeds.Options          `yaml:"feeds"`
	Elements elements.Options       `yaml:"elements"`
}

// DefaultConfig listens on loopback only, and opens no gate.
func DefaultConfig() Config {
	return Config{
		ShutdownGrace: 5 * time.Second,
		Log:           LogOptions{Level: "info"},
		API:           APIOptions{Listen: "127.0.0.1:8470", URL: "http://127.0.0.1:8470", Limits: api.DefaultLimits},
		OIDC:          tokens.DefaultProviderOptions,
		Schemas:       hds.DefaultSchemas,
		Limits:        session.DefaultLimits,
		Ledger:        ledger.DefaultOptions,
		Calls:         calls.DefaultOptions,
		Loads:         loads.DefaultOptions,
		Feeds:         feeds.DefaultOptions,
	}
}

// Require names each of the given settings that has no value.
func (c *Config) Require(keys ...string) error {
	var missing []string
	for _, key := range keys {
		if c.settings()[key].IsZero() {
			missing = append(missing, fmt.Sprintf("%s (%s)", key, variableOf(key)))
		}
	}
	if len(missing) > 0 {
		const advice = "Settings go in datacall.yaml or the environment; for a local stack, source the env file of `datacall dev`"
		return &ConfigError{fmt.Errorf("not set: %s\n%s", strings.Join(missing, ", "), advice)}
	}
	return nil
}

// HDS is what init and expose work from.
func (c *Config) HDS() hds.Setup {
	return hds.Setup{Schemas: c.Schemas, WorkerURL: c.DatabaseURL, PatternURL: c.PatternURL, RehearsalURL: c.RehearsalURL}
}

// Sandbox is what patterns run under, in the worker and in `datacall run` alike.
func (c *Config) Sandbox() sqlexec.Config {
	return sqlexec.Config{
		PatternURL: c.PatternURL, RehearsalURL: c.RehearsalURL, WorkerURL: c.DatabaseURL,
		RowFilters: c.RowFilters,
		Org:        c.Org, Schemas: c.Schemas, Limits: c.Limits, Concurrency: c.Calls.Concurrency,
	}
}

func (c *Config) policy() policy.Policy {
	rules := c.Policy
	if c.DevAuto == messages.DigestOf([]byte(c.DatabaseURL)) {
		rules.Rules = []policy.Rule{{Gates: policy.Gates, AnyPattern: true}}
	}
	return rules
}

func (c *Config) checkForWorker() error {
	if err := c.Require("org", "database_url", "pattern_url", "rehearsal_url"); err != nil {
		return err
	}
	if err := errors.Join(messages.CheckID("org", c.Org), c.API.check(), c.OIDC.Check(), c.Policy.Check()); err != nil {
		return &ConfigError{err}
	}
	return nil
}
