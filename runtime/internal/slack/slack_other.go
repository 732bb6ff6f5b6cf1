//go:build !linux

package slack

import "time"

// Allow does nothing: only Linux has the setting.
func Allow(time.Duration) {}
