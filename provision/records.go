package provision

import (
	"context"
	"encoding/json"

	"github.com/torsion-hpc/torsion/provision/remote"
)

const (
	recordVersion = 1
	memberFile    = stateDir + "/member.json"
	inventoryFile = stateDir + "/hosts.json"
)

type memberRecord struct {
	Version int `json:"version"`
	Member
}

// Inventory is the hosts that may have Torsion on them. It is kept on the server host,
// so that any machine can uninstall a host that has left the files.
type Inventory struct {
	Version int `json:"version"`
	// Addresses is by host name, and empty for a host that is reached by its name.
	Addresses map[string]string `json:"addresses"`
}

// SaveInventory replaces the server host's inventory.
func SaveInventory(ctx context.Context, c *remote.Conn, addresses map[string]string) error {
	text, err := json.Marshal(Inventory{recordVersion, addresses})
	if err != nil {
		return err
	}
	return withFiles(ctx, c, func(f files) error { return f.write(inventoryFile, text) })
}
