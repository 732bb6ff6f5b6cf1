//go:build !linux

package account

import "errors"

func peerUID(int) (uint32, error) { return 0, errors.New("the daemons run only on Linux") }
