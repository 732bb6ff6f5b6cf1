package records

import "github.com/torsion-hpc/torsion/runtime/api"

// JoinSecretPrefix begins the keys of the join secrets that are valid. The secret's id follows.
const JoinSecretPrefix = "join/"

// JoinSecret is all that the server keeps of one.
type JoinSecret struct {
	api.JoinSecret
	// Key is the fingerprint of its public key.
	Key string `json:"key"`
}
