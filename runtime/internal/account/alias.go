package account

import (
	"fmt"
	"strconv"
	"strings"
)

// UIDOf is the number of the user whom a name stands for, even if it is not how the directory spells it.
func UIDOf(name string) (uint32, error) {
	if _, err := strconv.Atoi(strings.TrimSpace(name)); err == nil { // getent would read it as a number
		return 0, fmt.Errorf("%w %s", ErrUnknown, name)
	}
	u, err := new(Directory).find(name)
	return u.UID, err
}
