package spec

func (c *checker) checkMail() {}
