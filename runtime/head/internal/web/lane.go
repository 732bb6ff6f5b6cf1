package web

import (
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

// maxQueued is how many requests of one visitor may wait for their turn; more are refused.
const maxQueued = 64

var tooManyPages = problem{http.StatusServiceUnavailable, "You are asking for too many pages at once. Try again in a moment."}

// lane makes one page at a time, so that viewers cannot take the processors from scheduling. In the zero lane no page waits.
type lane struct{ turns *throttle.Turns }

func newLane() lane { return lane{throttle.NewTurns(maxQueued)} }

func (l lane) inTurn(r *http.Request, work func() error) error {
	if l.turns == nil {
		return work()
	}
	who := visitor.Of(r)
	name := who.Network.String()
	if who.LoggedIn {
		name = who.Caller.Name
	}
	leave, allowed := l.turns.Take(r.Context(), name)
	if !allowed {
		return tooManyPages
	}
	defer leave()
	return work()
}
