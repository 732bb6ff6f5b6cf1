package spec

func (c *checker) checkSSH() {}
