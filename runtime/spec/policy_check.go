package spec

func (c *checker) checkPolicy() {
	for _, name := range names(c.Queues) {
		c.at("queues", name, "qos").oneOf("QOS", c.Queues[name].QOS, names(c.QOS))
	}
}
