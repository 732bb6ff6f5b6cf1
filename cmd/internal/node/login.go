package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/node"
)

func login() cli.Command {
	return cli.Command{Name: "login", Usage: "[--join] [--state DIR] (started by pam_exec)", Internal: true, Run: runLogin,
		Help: "Fails, and says why, unless PAM_USER has a job on this node."}
}

func runLogin(_ context.Context, c *cli.Call) error {
	join := c.Flags.Bool("join", false, "move the calling process, which is sshd, into the job")
	state, err := parseState(c)
	if err != nil {
		return err
	}
	// This runs as root, and a user can set PAM's environment in ~/.pam_environment. None of it may reach getent.
	environment, err := os.ReadFile("/proc/self/environ")
	os.Clearenv()
	if err := errors.Join(err, os.Setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")); err != nil {
		return err
	}
	user := pamUser(string(environment))
	if user == "" {
		return c.Misuse("PAM_USER is not set")
	}
	sshd := 0
	if *join {
		sshd = os.Getppid()
	}
	err = node.AdmitLogin(state, user, sshd)
	if err == nil {
		return nil
	}
	host, _ := os.Hostname() // only for the message
	// pam_exec shows the user what is on standard output.
	fmt.Fprintf(c.Stdout, "Access denied: %s admits only users with a running job, and %v.\n", host, err)
	return &cli.Exit{Status: 1}
}

// pamUser is the last PAM_USER, because pam_exec adds its own after the user's variables. os.Getenv gives the first.
func pamUser(environment string) (user string) {
	for variable := range strings.SplitSeq(environment, "\x00") {
		if value, ok := strings.CutPrefix(variable, "PAM_USER="); ok {
			user = value
		}
	}
	return user
}
