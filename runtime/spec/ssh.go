package spec

// SSH says how the administrator's machine reaches the hosts.
type SSH struct {
	User         string `json:"user,omitempty"`
	IdentityFile string `json:"identityFile,omitempty"`
	KnownHosts   string `json:"knownHosts,omitempty"`
}
