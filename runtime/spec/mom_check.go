package spec

func (c *checker) checkMom() {}
