// Package member is a head's member of etcd: etcd's own server, its folder and its upkeep. Only torsion-store links it.
package member

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

// Folder is the path of all that a member keeps. Whoever may enter it may use etcd, so it is for its owner alone.
type Folder string

func (f Folder) seatFile() string { return filepath.Join(string(f), "seat.json") }
func (f Folder) data() string     { return filepath.Join(string(f), "data") }

// Socket is where the member serves clients.
func (f Folder) Socket() string { return filepath.Join(string(f), quorum.SocketFile) }

func (f Folder) close() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return os.Chmod(string(f), 0o700)
}

// PublicKey is the PEM of the member's key, which is made if there is none.
func (f Folder) PublicKey() (string, error) {
	if err := f.close(); err != nil {
		return "", err
	}
	return pki.PublicKey(string(f))
}

// Install readies the folder for a new member.
func (f Folder) Install(seat quorum.Seat, credentials api.Credentials) error {
	if _, err := os.Stat(f.data()); !errors.Is(err, os.ErrNotExist) {
		return errors.Join(fmt.Errorf("%s has the data of another member: move it away", f), err)
	}
	if err := pki.Install(string(f), credentials); err != nil {
		return err
	}
	return f.saveSeat(seat)
}

// Seat is the member's record of its place.
func (f Folder) Seat() (seat quorum.Seat, err error) {
	text, err := os.ReadFile(f.seatFile())
	if err != nil {
		return seat, err
	}
	if err := json.Unmarshal(text, &seat); err != nil {
		return seat, fmt.Errorf("%s is damaged: %w", f.seatFile(), err)
	}
	return seat, nil
}

func (f Folder) saveSeat(seat quorum.Seat) error {
	text, err := json.Marshal(seat)
	if err != nil {
		return err
	}
	return durable.WriteFile(f.seatFile(), text, 0o600)
}

func (f Folder) hasLog() bool {
	logs, _ := filepath.Glob(filepath.Join(f.data(), "member", "wal", "*.wal")) // without them it has none
	return len(logs) > 0
}
