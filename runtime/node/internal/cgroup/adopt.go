package cgroup

import "os"

// Adopt moves a process in from another of systemd's units. The caller must be in the unit that has the group.
//
// In version 1 the process also joins the caller in all other hierarchies. While systemd's own still
// had it in its old unit, systemd would move it back whenever it went over that unit's cgroups.
func (g Group) Adopt(pid int) error {
	if g.Unified == "" {
		own, err := Of(os.Getpid())
		if err != nil {
			return err
		}
		if err := own.Join(pid); err != nil {
			return err
		}
	}
	return g.Join(pid)
}
