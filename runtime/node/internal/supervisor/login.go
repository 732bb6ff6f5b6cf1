package supervisor

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func (a *attempt) answerLogin(l runfolder.Login, c *link.Conn) {
	answer := runfolder.LoginAnswer{Refusal: a.whyClosed()}
	switch {
	case answer.Refusal != "":
	case a.processes.group.IsZero():
		answer.Refusal = "has no cgroup to hold a login"
	case l.PID != 0:
		if err := a.adoptLogin(l.PID); err != nil {
			answer.Refusal = fmt.Sprintf("cannot take the login in: %v", err)
		}
	}
	_ = link.Send(c, answer) // a caller that hears nothing refuses the login
}

// adoptLogin makes sshd's process for a connection part of the job, before it has started anything of the user's.
func (a *attempt) adoptLogin(pid int) error {
	c := a.confinement()
	err := c.Limits.ImposeOnLogin(pid)
	if err == nil && c.FirstToKill {
		err = proc.MakeFirstToKill(pid)
	}
	if err == nil {
		err = c.Cgroup.Adopt(pid)
	}
	if err != nil {
		return err
	}
	a.logins = append(a.liveLogins(), pid)
	return nil
}

func (a *attempt) liveLogins() []int {
	if len(a.logins) == 0 {
		return nil
	}
	members := a.processes.group.PIDs()
	return slices.DeleteFunc(a.logins, func(pid int) bool { return !slices.Contains(members, pid) })
}

// hangUpLogins keeps logins from being waited for as a script's leftovers. At any other end they get TERM with the rest.
func (a *attempt) hangUpLogins() {
	a.logins = a.liveLogins()
	for _, pid := range a.logins {
		for _, p := range proc.Descendants(pid) {
			_ = syscall.Kill(p.PID, syscall.SIGHUP) // it may have just ended
		}
	}
}
