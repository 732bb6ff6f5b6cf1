package spec

// Mail says how the server sends mail about jobs.
type Mail struct {
	Enabled  bool   `json:"enabled"`
	From     string `json:"from"`
	Domain   string `json:"domain,omitempty"`
	Sendmail string `json:"sendmail"`
	// Relay, if set, is used instead of Sendmail.
	Relay *Relay `json:"relay,omitempty"`
}

// Relay is an SMTP server.
type Relay struct {
	Host         string `json:"host"`
	Port         int    `json:"port"`
	TLS          string `json:"tls"` // "offered", "starttls", "implicit" or "none"
	User         string `json:"user,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
}

func (c *checker) checkMail() {
	if relay := c.Mail.Relay; relay != nil && (relay.User == "") != (relay.PasswordFile == "") {
		c.at("mail", "relay").errorf("user and passwordFile go together: give both or neither")
	}
}
