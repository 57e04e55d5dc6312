//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// confine gives a server a process group, and returns what ends the group, since launchers such as npx leave children.
func confine(process *exec.Cmd) (kill func()) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(process.SysProcAttr)
	return func() {
		if process.Process != nil {
			_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) // usually none is left
		}
	}
}
