//go:build unix

package local

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

func requestShutdown(cmd *exec.Cmd, mode shutdownMode) error {
	if mode == immediateShutdown {
		return cmd.Process.Signal(syscall.SIGQUIT)
	}
	return cmd.Process.Signal(syscall.SIGINT)
}

// confine prepares cmd to work on the open data directory, and returns the path
// by which it must name it. Postgres refuses to run as root, so root hands the
// directory to an unprivileged account and runs cmd on that.
func confine(cmd *exec.Cmd, data *os.File) (dataPath string, err error) {
	cmd.SysProcAttr = childAttributes()
	if os.Geteuid() != 0 {
		return data.Name(), nil
	}
	account, err := unprivilegedAccount()
	if err != nil {
		return "", err
	}
	if err := data.Chown(int(account.Uid), int(account.Gid)); err != nil {
		return "", err
	}
	cmd.SysProcAttr.Credential = account
	cmd.Dir = "/"
	return shareDir(cmd, data), nil
}

func unprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS gives nobody the id -2.
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New("the server cannot run as root, and there is no account postgres or nobody: add one, or run as a plain user")
}
