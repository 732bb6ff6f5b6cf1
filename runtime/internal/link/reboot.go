package link

// Reboot is a step of a rolling reboot. A mom obeys it only during the boot that it names, so it may be repeated.
type Reboot struct {
	// ID is that of the rolling reboot.
	ID   int64  `json:"id"`
	Boot string `json:"boot"`
	// Command, if set, is run instead of the reboot, once for each ID. It is answered in Report.Rebooting.
	Command string `json:"command,omitempty"`
}

// MaxRebootOutput bounds RebootOutcome.Output.
const MaxRebootOutput = 2 << 10

// RebootOutcome is the end of a Reboot's command, or says that the reboot itself cannot be made.
type RebootOutcome struct {
	ID int64 `json:"id"`
	// Failure is empty after a command that has succeeded.
	Failure string `json:"failure,omitempty"`
	// Output is the last of what a failed command printed.
	Output string `json:"output,omitempty"`
}
