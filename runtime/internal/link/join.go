package link

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// A site's image outlives many releases. So a Join for the Release and for a Program must
// keep their meaning: with those two a node gets the server's own torsion, which does the rest.

// Join is one question of a bare node, whose certificate is that of a join secret. A JoinAnswer follows.
type Join struct {
	// Name is the node's host name, which may have a domain that the files leave out.
	Name string  `json:"name"`
	Ask  JoinAsk `json:"ask"`
	// Program goes with AskProgram, and PublicKey with AskEnrol.
	Program   string `json:"program,omitempty"`
	PublicKey string `json:"publicKey,omitempty"`
}

// JoinAsk is a kind of question.
type JoinAsk string

// The questions. Only the first is answered for a node that is connected.
const (
	AskStanding JoinAsk = "standing"
	AskRelease  JoinAsk = "release"
	AskProgram  JoinAsk = "program"
	AskEnrol    JoinAsk = "enrol"
	AskSettings JoinAsk = "settings"
)

// JoinAnswer has a refusal, or the fields for its question. A program's bytes follow the line.
type JoinAnswer struct {
	Refusal *api.Error `json:"refusal,omitempty"`

	// Name is as the files have it. Key is the fingerprint of the key that the node last enrolled with.
	Name      string `json:"name,omitempty"`
	Key       string `json:"key,omitempty"`
	Connected bool   `json:"connected,omitempty"`

	// Version and Arch are those of the server's programs, and Digests their SHA-256 by name.
	Version string            `json:"version,omitempty"`
	Arch    string            `json:"arch,omitempty"`
	Digests map[string]string `json:"digests,omitempty"`

	// Settings is as much of the configuration as decides what is installed on the node.
	Settings *spec.Spec `json:"settings,omitempty"`
	// Secrets are those of the node's hooks, by their secretFile.
	Secrets map[string][]byte `json:"secrets,omitempty"`

	Credentials *api.Credentials `json:"credentials,omitempty"`
}
