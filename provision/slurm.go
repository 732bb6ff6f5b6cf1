package provision

import "strings"

// Unlink takes away commands that the host is no longer to have.
const Unlink Action = "unlink"

// slurmLinks sorts Slurm's commands of the installed release by whether they have a link.
type slurmLinks struct{ present, absent []string }

// slurmSwitch is the role's setting, as links.sh takes it.
func (r Role) slurmSwitch() string {
	if r.SlurmCommands {
		return "slurm"
	}
	return "no-slurm"
}

// compareSlurmLinks shows the setting's effect in a plan even where an installation brings it about,
// since the commands may come before a real Slurm's on PATH.
func (c *Change) compareSlurmLinks() {
	links := c.before.slurm
	switch wanted := c.role.SlurmCommands; {
	case wanted && len(links.absent) > 0:
		c.add(Link, strings.Join(links.absent, ", "), "server.slurmCommands")
	case !wanted && len(links.present) > 0:
		c.add(Unlink, strings.Join(links.present, ", "), "server.slurmCommands is off")
	}
}

func (c *Change) changesSlurmLinks() bool {
	if c.role.SlurmCommands {
		return len(c.before.slurm.absent) > 0
	}
	return len(c.before.slurm.present) > 0
}
