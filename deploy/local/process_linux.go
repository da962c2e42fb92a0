package local

import (
	"os"
	"os/exec"
	"syscall"
)

// childAttributes make the child stop when we die, however we do, and keep a
// terminal's Ctrl-C from reaching it before its clients have finished.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT, Setpgid: true}
}

// shareDir passes dir as an open descriptor. A path through the descriptor
// needs no right to the directories above, which may be private to root.
func shareDir(cmd *exec.Cmd, dir *os.File) string {
	cmd.ExtraFiles = []*os.File{dir}
	return "/proc/self/fd/3"
}
