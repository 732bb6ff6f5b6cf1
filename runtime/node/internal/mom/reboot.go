package mom

import (
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/reboot"
)

// machine is what this mom restarts when it is told to reboot. stop ends the mom.
func (m *mom) machine(stop func()) reboot.Machine {
	switch {
	case m.PretendReboots:
		return reboot.Pretend(m.State, stop)
	case m.JobsUnit != "":
		return reboot.Host()
	}
	return reboot.Machine{}
}

func (m *mom) reboot(o link.Reboot) {
	m.Log.Info().Bool("command", o.Command != "").Msg("order of a rolling reboot")
	env := jobenv.Base(m.settings().Mom.Environment)
	env["TORSION_NODE"] = m.Name
	env["HOME"] = "/root"
	outcome := m.rebooter.Obey(o, env.List())
	if outcome != nil {
		m.rebootOutcome.Store(outcome)
		m.wakeReporter()
	}
}
