//go:build unix && !linux

package local

import (
	"os"
	"os/exec"
	"syscall"
)

// childAttributes leave the child in our process group: with no parent-death
// signal here, the terminal's signals are what stops it if we cannot.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }

// shareDir names dir by its path, so the child's account must be able to enter the directories above.
func shareDir(_ *exec.Cmd, dir *os.File) string { return dir.Name() }
