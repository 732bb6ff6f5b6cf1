package spec

func (c *checker) checkMail() {
	if relay := c.Mail.Relay; relay != nil && (relay.User == "") != (relay.PasswordFile == "") {
		c.at("mail", "relay").errorf("user and passwordFile go together: give both or neither")
	}
}
