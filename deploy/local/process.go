package local

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
)

// shutdownMode is the signal that asks the postmaster to stop, as pg_ctl kill names it.
type shutdownMode string

const (
	// fastShutdown ends sessions and writes a checkpoint.
	fastShutdown shutdownMode = "INT"
	// immediateShutdown writes nothing, so the next start recovers as from a crash.
	immediateShutdown shutdownMode = "QUIT"
)

// process is a started child. err is set once exited is closed.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error
}

// spawn starts cmd from a thread that lives as long as the child does, because
// Linux sends the parent-death signal when that thread ends, not the process.
func spawn(cmd *exec.Cmd) (*process, error) {
	child := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			child.err = cmd.Wait()
			close(child.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return child, nil
}

// stop signals the child and waits for it. A child that has already exited is no error.
func (p *process) stop(mode shutdownMode) error {
	err := requestShutdown(p.cmd, mode)
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.exited
	return nil
}
