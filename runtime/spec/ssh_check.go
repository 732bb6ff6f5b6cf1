package spec

func (c *checker) checkSSH() {
	if _, err := ParseJumps(c.SSH.Jump); err != nil {
		c.at("ssh", "jump").errorf("%v", err)
	}
}
