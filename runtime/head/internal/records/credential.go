package records

import "github.com/torsion-hpc/torsion/runtime/api"

// CredentialPrefix begins the keys of tokens, login links and sessions. The id follows.
const CredentialPrefix = "credential/"

// Credential is all that the server keeps of one.
type Credential struct {
	api.Token
	// Hash is the SHA-256 of the secret, in hex.
	Hash string `json:"hash"`
	Maker
	// Provider is set for a session that an identity provider vouched for. It says which, and how it named the user.
	Provider string `json:"provider,omitempty"`
}

// Maker is what a credential's maker was at the time. The credential never has more.
type Maker struct {
	UID    uint32   `json:"uid"`
	Groups []string `json:"groups"`
	// Role is the name of an access.Role.
	Role string `json:"role"`
	// Accounts are those that named the maker as a coordinator.
	Accounts []string `json:"accounts,omitempty"`
}
