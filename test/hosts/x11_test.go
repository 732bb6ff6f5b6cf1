//go:build hosts

package hosts

import "testing"

// x11Job runs on a node, whose own loopback address has no X server.
const x11Job = `#!/bin/sh
echo "on $(hostname) with $DISPLAY"
xdpyinfo | grep dimensions
XAUTHORITY=/dev/null xdpyinfo >/dev/null
grep -c "$(cat "$PBS_O_WORKDIR/x11-cookie")" "$XAUTHORITY" | sed 's/^/real cookies: /'
`

// x11Session starts an X server that wants a cookie. script gives qsub a terminal.
const x11Session = `set -e
export DISPLAY=:7 XAUTHORITY=$PWD/x11-authority
printf a-secret-cookie! >x11-cookie
xauth -q add :7 . "$(od -An -tx1 x11-cookie | tr -d ' ')"
Xvfb :7 -auth "$XAUTHORITY" -noreset -screen 0 641x479x24 >/dev/null 2>&1 &
trap "kill $!" EXIT
until xdpyinfo >/dev/null 2>&1; do kill -0 $!; sleep 0.1; done
script -qec 'qsub -I -X -V -x ./x11-job' /dev/null
`

func TestX11Forwarding(t *testing.T) {
	t.Parallel()
	b := cluster(t, `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}
		nodes: node2: np: 2
		queues: batch: {}`)
	b.Put("alice", "node1", "x11-job", x11Job)
	b.As("alice", "node1", x11Session).Exits(0).Says("on node2 with 127.0.0.1:50.0", "641x479 pixels", "needs the cookie", "real cookies: 0")
	b.As("alice", "node1", "script -qec 'qsub -I -X' /dev/null").Exits(1).Says("DISPLAY not set")

	// Debian's profile resets PATH.
	b.As("alice", "node1", `echo 'echo $PATH $(nice)' | PATH=/mine:$PATH qsub -z -V -l nice=7 -W block=true -o x11-path && cat x11-path`).
		Exits(0).Says("/mine:", " 7")
}
