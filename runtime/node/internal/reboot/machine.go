// Package reboot restarts a node for a rolling reboot, and runs the administrator's command before that.
package reboot

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// Machine is what a mom may restart. The zero value is nothing: only Host gives one that touches the host.
type Machine struct {
	// Boot changes with each reboot. It is empty if there can be none.
	Boot string

	restart func() error
	// runsCommands is false where a command would run on a machine that is not the node.
	runsCommands bool
}

// momUnit is the only place from which a mom reboots its host. Any other may be somebody's workstation.
const momUnit = "torsion-mom.service"

// Host is the machine itself for a mom that apply has installed, and nothing for any other.
func Host() Machine {
	cgroups, _ := os.ReadFile("/proc/self/cgroup") // without it, this is no unit
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || os.Geteuid() != 0 || !inMomUnit(string(cgroups)) {
		return Machine{}
	}
	return Machine{Boot: strings.TrimSpace(string(boot)), restart: askSystemd, runsCommands: true}
}

func inMomUnit(cgroups string) bool {
	for line := range strings.Lines(cgroups) {
		if strings.HasSuffix(strings.TrimSpace(line), "/system.slice/"+momUnit) {
			return true
		}
	}
	return false
}

func askSystemd() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, "systemctl", "reboot").CombinedOutput()
	if exit := new(exec.ExitError); err == nil || errors.As(err, &exit) && !exit.Exited() && ctx.Err() == nil {
		return nil // the shutdown may kill systemctl before it returns
	}
	return fmt.Errorf("systemctl reboot: %w: %.200s", err, bytes.TrimSpace(output))
}

// Pretend is for a mom that shares its host. A reboot only calls stop, and the next mom of the state folder has another Boot.
func Pretend(state string, stop func()) Machine {
	file := filepath.Join(state, "boot")
	boot, _ := os.ReadFile(file) // there is none before the first reboot
	return Machine{Boot: "pretended " + string(boot), restart: func() error {
		if err := durable.WriteFile(file, []byte(rand.Text()), 0o600); err != nil {
			return err
		}
		stop()
		return nil
	}}
}
