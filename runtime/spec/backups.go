package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Backups says which backups the server takes by itself.
type Backups struct {
	Enabled bool              `json:"enabled"`
	Every   resource.Duration `json:"every"`
	Keep    int               `json:"keep"`
	MaxSize resource.Size     `json:"maxSize"`
	Command string            `json:"command,omitempty"`
}

func (c *checker) checkBackups() {
	b, here := c.Backups, c.at("backups")
	if b.Enabled && b.Every == 0 {
		here.at("every").errorf("must be at least a second; enabled: false turns backups off")
	}
	if b.Enabled && b.MaxSize.Bytes() < 1<<10 {
		here.at("maxSize").errorf(`no backup fits in so few bytes: give a unit, as in "4gb"`)
	}
	if !b.Enabled && b.Command != "" {
		here.at("command").warnf("this has no effect while enabled is false")
	}
}
