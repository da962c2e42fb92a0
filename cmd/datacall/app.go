package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

const (
	defaultConfigFile = "datacall.yaml"
	configVariable    = "DATACALL_CONFIG"
)

type globalFlags struct {
	Config  string   `placeholder:"FILE" env:"DATACALL_CONFIG" help:"Read settings from FILE, in place of ./datacall.yaml."`
	Setting []string `short:"o" sep:"none" placeholder:"KEY=VALUE" help:"Override any setting, such as -o limits.time=10m."`
	Org     string   `placeholder:"ID" help:"The carrier's id."`
	JSON    bool     `help:"Report in JSON."`
}

// app is what every command is given.
type app struct {
	ctx     context.Context
	config  worker.Config
	json    bool
	closers []func()
}

// newApp applies the file, then the environment, then the flags.
func newApp(ctx context.Context, flags globalFlags) (*app, error) {
	a := &app{ctx: ctx, config: worker.DefaultConfig(), json: flags.JSON}
	if flags.Config != "" {
		if err := a.config.LoadFile(flags.Config); err != nil {
			return nil, err
		}
	} else if _, err := os.Stat(defaultConfigFile); !errors.Is(err, fs.ErrNotExist) {
		if err := a.config.LoadFile(defaultConfigFile); err != nil {
			return nil, err
		}
	}
	unknown, err := a.config.LoadEnvironment(os.Environ())
	if err != nil {
		return nil, err
	}
	for _, name := range unknown {
		if name != configVariable && name != local.BinDirVariable {
			note("warning: %s is not a setting, and is ignored", name)
		}
	}
	if flags.Org != "" {
		a.config.Org = flags.Org
	}
	for _, setting := range flags.Setting {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, usageError("-o takes KEY=VALUE, not %q", setting)
		}
		if err := a.config.Set(key, value); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *app) close() {
	for _, closer := range a.closers {
		closer()
	}
}

func (a *app) logger() (zerolog.Logger, error) {
	return a.config.Log.Logger(os.Stderr, isTerminal(os.Stderr))
}

// api is the client of the carrier's worker.
func (a *app) api() (*client.Client, error) {
	if err := a.config.Require("token", "api.url"); err != nil {
		return nil, err
	}
	api, err := client.New(a.config.API.URL, a.config.Token, a.config.API.CA)
	if err == nil {
		api.OnWait = func() func() { return startSpinner("waiting for the worker").stop }
	}
	return api, err
}

// node is the hosted node's client of the broker.
func (a *app) node() (*node.Client, error) {
	if err := a.config.Require("nats.url"); err != nil {
		return nil, err
	}
	hosted, err := node.Connect(a.config.NATS.Connection, a.config.NATS.Settings)
	if err == nil {
		a.closers = append(a.closers, hosted.Close)
	}
	return hosted, err
}

// report gets an answer from the API, and prints it as JSON or with show.
func report[T any](a *app, ask func(*client.Client) (*T, error), show func(*T)) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	answer, err := ask(api)
	if err != nil {
		return err
	}
	return present(a, answer, show)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
