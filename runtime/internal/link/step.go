package link

import "github.com/torsion-hpc/torsion/runtime/api"

// AimedSignal is a signal for some of a part's processes. It is no Signal, which an older mom would send to all.
type AimedSignal struct {
	Key
	api.AimedSignal
}
