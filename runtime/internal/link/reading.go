package link

import "time"

// Reading is what a part has used in the Span before At.
type Reading struct {
	At   Uptime        `json:"at"`
	Span time.Duration `json:"span"`
	CPU  time.Duration `json:"cpu,omitempty"`
	// Mem is the most that was measured, in bytes.
	Mem int64 `json:"mem,omitempty"`
	// Last says that the part is ending.
	Last bool `json:"last,omitempty"`
}
