package socket

import (
	"errors"
	"os"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// LeaveName puts the server's name beside a socket, for the commands to print while the server is down.
func LeaveName(socket, name string) error {
	path := socket + api.NameSuffix
	return errors.Join(os.WriteFile(path, []byte(name+"\n"), 0o644), os.Chmod(path, 0o644))
}
