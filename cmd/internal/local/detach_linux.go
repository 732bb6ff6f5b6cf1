package local

import "syscall"

// detached keeps the terminal's Ctrl-C from a daemon, and stops the daemon if torsion local is killed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
