//go:build soak

// Package soak runs many jobs through a real server while daemons are killed and paused and
// their disks fill, and then checks each job against what its node saw. See test/README.md.
package soak

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	jobCount  = flag.Int("jobs", 100_000, "how many jobs run among the faults")
	realShare = flag.Float64("real", 0.01, "the share of them that are real processes")
	seed      = flag.Uint64("seed", 1, "of the workload and the faults")
	calm      = flag.Duration("calm", 3*time.Second, "the mean time between two faults of the server")
	programs  = flag.String("programs", "", "a folder with torsion and torsion-node, instead of building them")
	evidence  = flag.String("evidence", "", "a folder to copy the logs and the server's state to, if the soak fails")
)

// isolatedVariable marks the copy of the test that has namespaces of its own.
const isolatedVariable = "TORSION_SOAK_ISOLATED"

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if os.Getenv(isolatedVariable) == "" {
		err = runIsolated()
	} else {
		err = setUpNamespaces()
		if err == nil {
			m.Run()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

// runIsolated runs the test again where it can mount small disks, and where no other program can take the server's port.
func runIsolated() error {
	dir, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if *programs == "" {
		*programs = dir
		out, err := exec.Command("go", "build", "-trimpath", "-o", dir, "../../cmd/torsion", "../../cmd/torsion-node").CombinedOutput()
		if err != nil {
			return fmt.Errorf("build the programs: %w\n%s", err, out)
		}
	}
	test := exec.Command(os.Args[0], append(os.Args[1:], "-programs", *programs)...)
	test.Env = append(os.Environ(), isolatedVariable+"="+dir)
	test.Stdout = os.Stdout
	test.Stderr = os.Stderr
	test.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		test.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		test.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		test.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		test.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	err = test.Start()
	if err != nil {
		return fmt.Errorf("it needs root or user namespaces: %w", err)
	}
	return test.Wait()
}

// setUpNamespaces keeps mounts from reaching the host, and brings loopback up.
func setUpNamespaces() error {
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}
