package spec

import "slices"

// checkJoinable warns of hosts that no join secret may stand for. A range may well include one.
func (c *checker) checkJoinable() {
	trusted := map[string]bool{}
	for _, host := range c.Server.Hosts {
		trusted[host] = true
	}
	for _, pattern := range c.Server.SubmitHosts {
		if len(trusted) > MaxNodes { // the check of the server refuses these files
			return
		}
		for _, host := range ExpandHosts(pattern) {
			trusted[host] = true
		}
	}
	for _, pattern := range names(c.Nodes) {
		if !c.Nodes[pattern].Joinable {
			continue
		}
		barred := slices.DeleteFunc(ExpandHosts(pattern), func(host string) bool { return !trusted[host] })
		if len(barred) > 0 {
			c.at("nodes", pattern, "joinable").warnf("a head or a submit host can never join, so this has no effect on %s", some(barred))
		}
	}
}
