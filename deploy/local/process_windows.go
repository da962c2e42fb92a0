package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// requestShutdown goes through pg_ctl, which speaks Postgres's emulation of signals.
func requestShutdown(cmd *exec.Cmd, mode shutdownMode) error {
	pgCtl := filepath.Join(filepath.Dir(cmd.Path), "pg_ctl")
	output, err := exec.Command(pgCtl, "kill", string(mode), strconv.Itoa(cmd.Process.Pid)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("pg_ctl kill: %w: %s", err, output)
	}
	return nil
}

// confine returns the path by which cmd must name the data directory.
func confine(_ *exec.Cmd, data *os.File) (dataPath string, err error) { return data.Name(), nil }
