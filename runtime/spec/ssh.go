package spec

import (
	"fmt"
	"net/url"
	"strings"
)

// SSH says how the administrator's machine reaches the hosts. What is set here
// takes precedence over that machine's SSH configuration.
type SSH struct {
	User         string `json:"user,omitempty"`
	Port         int    `json:"port,omitempty"`
	IdentityFile string `json:"identityFile,omitempty"`
	KnownHosts   string `json:"knownHosts,omitempty"`
	Jump         string `json:"jump,omitempty"`
	ConfigFile   string `json:"configFile,omitempty"`
}

// Jump is a jump host. Its user and port may be empty.
type Jump struct{ User, Host, Port string }

// ParseJumps reads a list in the form of ssh -J.
func ParseJumps(list string) (jumps []Jump, err error) {
	if list == "" || list == "none" {
		return nil, nil
	}
	for text := range strings.SplitSeq(list, ",") {
		u, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(text), "ssh://"))
		if err != nil || u.Hostname() == "" || u.Path != "" {
			return nil, fmt.Errorf("the jump host %.80q is not of the form [user@]host[:port]", text)
		}
		jumps = append(jumps, Jump{u.User.Username(), u.Hostname(), u.Port()})
	}
	return jumps, nil
}

func (c *checker) checkSSH() {
	if _, err := ParseJumps(c.SSH.Jump); err != nil {
		c.at("ssh", "jump").errorf("%v", err)
	}
}
