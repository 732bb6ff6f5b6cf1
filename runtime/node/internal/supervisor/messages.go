package supervisor

import "github.com/torsion-hpc/torsion/runtime/api"

// maxMessages bounds those that wait for the script to start, or for a slow disk.
const maxMessages = 1024

func (a *attempt) takeMessage(m api.Message) {
	if len(a.messages) < maxMessages {
		a.messages = append(a.messages, m)
		a.limits.checkNow = true
	}
}

// writeMessages writes once where both streams are joined.
func (a *attempt) writeMessages() {
	messages := a.messages
	a.messages = nil // more may come while these are written
	for _, m := range messages {
		if m.Stdout {
			a.output.AddLineTo(a.output.Stdout, m.Text)
		}
		if !m.Stdout || m.Stderr && a.output.Stderr != a.output.Stdout {
			a.output.AddLineTo(a.output.Stderr, m.Text)
		}
	}
}
