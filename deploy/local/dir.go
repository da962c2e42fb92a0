package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const loopback = "127.0.0.1"

// ErrDirInUse means that a running server already keeps its data in the directory.
var ErrDirInUse = errors.New("the directory is in use")

// serverDir is a directory that one server holds until it stops or its process dies.
type serverDir struct {
	path string
	lock *flock.Flock
}

// claimDir creates the directory if need be and locks it for the named server.
func claimDir(path, server string) (*serverDir, error) {
	if path == "" {
		return nil, fmt.Errorf("%s needs a directory for its data", server)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, server+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("%w: %s already runs in %s; stop it, or choose another directory", ErrDirInUse, server, path)
	}
	return &serverDir{path: path, lock: lock}, nil
}

func (d *serverDir) release() error { return d.lock.Unlock() }

// password returns the account's password, made up on first use.
func (d *serverDir) password(account string) (string, error) {
	file := filepath.Join(d.path, "passwords", url.QueryEscape(account))
	kept, err := os.ReadFile(file)
	if len(kept) > 0 {
		return string(kept), nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	password := rand.Text()
	return password, os.WriteFile(file, []byte(password), 0o600)
}
