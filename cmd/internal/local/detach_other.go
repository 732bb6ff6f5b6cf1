//go:build !linux

package local

import "syscall"

func detached() *syscall.SysProcAttr { return nil }
