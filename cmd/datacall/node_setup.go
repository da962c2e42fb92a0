package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/worker/doctor"
)

type nodeInit struct {
	Dir    string `arg:"" optional:"" default:"." help:"Where to write the files."`
	Listen string `default:"127.0.0.1:4222" placeholder:"HOST:PORT" help:"The broker's address."`
}

const serverConfiguration = `# The hosted node's broker: nats-server -c server.conf
# Add a tls block before it listens beyond this machine.
listen: %q
pid_file: %q

# A page of a result needs all of this, which is also the default.
max_payload: 1MB

jetstream {
  store_dir: %q
  # By default an acknowledged message can wait two minutes to reach the disk.
  sync_interval: always
}

include accounts.conf
`

// Run overwrites nothing, since the files hold the only copy of the node's password.
func (c *nodeInit) Run(a *app) error {
	host, port, err := net.SplitHostPort(c.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return usageError("--listen takes HOST:PORT, such as 127.0.0.1:4222")
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	password := node.NewPassword()
	hash, err := node.HashPassword(password)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	address := url.URL{Scheme: "nats", User: url.UserPassword(node.NodeUser, password), Host: net.JoinHostPort(host, port)}
	files := []struct{ name, text string }{
		{"server.conf", fmt.Sprintf(serverConfiguration, c.Listen, filepath.Join(dir, "nats.pid"), filepath.Join(dir, "store"))},
		{"accounts.conf", node.Accounts(hash, nil)},
		{defaultConfigFile, fmt.Sprintf("nats:\n  url: %q\n", &address)},
	}
	var paths []string
	for _, file := range files {
		path := filepath.Join(dir, file.name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is already there, and nothing was written: give an empty folder", path)
		}
		paths = append(paths, path)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i, file := range files {
		if err := saveText(paths[i], file.text); err != nil {
			return err
		}
	}
	type written struct {
		Files []string `json:"files"`
	}
	return present(a, written{paths}, func(written) {
		say("Wrote server.conf, accounts.conf and %s, which has the node's password. Next, in %s:\n", defaultConfigFile, dir)
		say("  nats-server -c server.conf &\n  datacall node carriers add ORG --accounts accounts.conf")
		say("  datacall node doctor")
	})
}

func saveText(path, text string) error {
	return saveFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

type nodeAccounts struct {
	Out string `placeholder:"FILE" help:"Replace this file in place of printing, and have the broker read it."`
}

func (c *nodeAccounts) Run(a *app) error {
	hosted, err := a.node()
	if err != nil {
		return err
	}
	text, err := accountsFile(a, hosted)
	if err != nil {
		return err
	}
	if c.Out != "" {
		if err := saveAccounts(a, c.Out, text); err != nil {
			return err
		}
	}
	type accounts struct {
		Accounts string `json:"accounts"`
	}
	return present(a, accounts{text}, func(accounts) {
		if c.Out == "" {
			fmt.Print(text)
		}
	})
}

// accountsFile gives the node the password that it has just connected with, so that a reload cannot lock it out.
func accountsFile(a *app, hosted *node.Client) (string, error) {
	carriers, err := hosted.Carriers(a.ctx)
	if err != nil {
		return "", err
	}
	for _, carrier := range carriers {
		if carrier.PasswordHash == "" {
			note(
				"The broker must have %s's password in its environment. `node carriers add %[1]s --new-password` makes one instead.",
				carrier.Org,
			)
		}
	}
	first, _, _ := strings.Cut(a.config.NATS.URL, ",")
	address, err := url.Parse(first)
	if err != nil {
		return "", errors.New("nats.url is not a URL") // The parser's error would quote its password.
	}
	if address.User.Username() != node.NodeUser {
		return node.Accounts("", carriers), nil
	}
	password, _ := address.User.Password()
	hash, err := node.HashPassword(password)
	return node.Accounts(hash, carriers), err
}

// saveAccounts has the broker read the file. It keeps the file's permissions, since the broker may run as another user.
func saveAccounts(a *app, path, text string) error {
	earlier, statErr := os.Stat(path)
	if err := saveText(path, text); err != nil {
		return err
	}
	if statErr == nil {
		if err := os.Chmod(path, earlier.Mode()); err != nil {
			return err
		}
	}
	err := node.Reload(a.ctx, a.config.NATS.Connection)
	if errors.Is(err, node.ErrMustReload) {
		note("Wrote %s. Now %v", path, err)
		return nil
	}
	if err == nil {
		note("Wrote %s, and the broker has reloaded its configuration.", path)
	}
	return err
}

type nodeDoctor struct{}

func (*nodeDoctor) Run(a *app) error {
	if err := a.config.Require("nats.url"); err != nil {
		return err
	}
	return presentFindings(a, doctor.Node(a.ctx, a.config.NATS.Connection))
}

type nodeKey struct {
	File string `arg:"" help:"The file of the secret key. It is made if it is not there."`
}

func (c *nodeKey) Run(a *app) error {
	if _, err := os.Lstat(c.File); errors.Is(err, fs.ErrNotExist) {
		pair, err := nkeys.CreateUser()
		if err != nil {
			return err
		}
		seed, _ := pair.Seed() // A pair that was just created has one.
		if err := saveText(c.File, string(seed)+"\n"); err != nil {
			return err
		}
		note("Made %s. Keep it secret, and give each carrier this public key to pin:", c.File)
	}
	signer, err := readSigner(c.File)
	if err != nil {
		return err
	}
	type public struct {
		Key string `json:"key"`
	}
	return present(a, public{signer.Key()}, func(public) { say("%s", signer.Key()) })
}

func readSigner(path string) (*messages.Signer, error) {
	seed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := messages.NewSigner(seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return signer, nil
}
