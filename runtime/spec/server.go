package spec

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func (c *checker) checkServer() {
	s, here := c.Server, c.at("server")
	if err := hostlist.CheckName(s.Name); err != nil && s.Name != "" && !slices.Contains(s.Hosts, s.Name) {
		here.at("name").errorf("%.80q %v", s.Name, err)
	}
	for i, host := range s.Hosts {
		if err := hostlist.CheckName(host); err != nil {
			here.at("hosts").index(i).errorf("%.80q %v", host, err)
		} else if slices.Index(s.Hosts, host) < i {
			here.at("hosts").index(i).errorf("%s is named twice", host)
		}
	}
	here.at("defaultQueue").oneOf("queue", s.DefaultQueue, names(c.Queues))
	c.checkHosts()
	here.checkResources(s.Default, s.Min, s.Max)
	here.checkBounds(s.Default, s.Min, s.Max)
	if s.NodeDownAfter == 0 {
		here.at("nodeDownAfter").errorf("must be at least a second")
	}
}

func (c *checker) checkHosts() {
	s, here := c.Server, c.at("server")
	submitters := slices.Concat(s.Hosts, here.at("submitHosts").expandAll(s.SubmitHosts))
	submits := map[string]bool{}
	for _, host := range submitters {
		submits[host] = true
	}
	trusted := slices.Clone(s.Hosts)
	for _, host := range here.at("managerHosts").expandAll(s.ManagerHosts) {
		if !submits[host] {
			here.at("managerHosts").oneOf("submit host", host, submitters)
			break
		}
		trusted = append(trusted, host)
	}
	if len(s.Hosts) > 0 {
		here.at("managers").checkRightsCount(c.Spec, s.Managers, trusted)
		here.at("operators").checkRightsCount(c.Spec, s.Operators, trusted)
	}

	// A host has one mom and one certificate, so it needs one spelling.
	spelling := map[string]string{}
	for _, node := range c.nodes {
		spelling[strings.ToLower(node.Name)] = node.Name
	}
	for _, host := range submitters {
		if other, ok := spelling[strings.ToLower(host)]; ok && other != host {
			here.errorf("the host %s is also spelt %s: use one spelling", host, other)
			break
		}
		spelling[strings.ToLower(host)] = host
	}
}

func (p place) expandAll(patterns []string) []string {
	var hosts []string
	for i, pattern := range patterns {
		if hosts = append(hosts, p.index(i).expand(pattern)...); len(hosts) > MaxNodes {
			p.index(i).errorf("this makes more than %d hosts", MaxNodes)
			break
		}
	}
	return hosts
}

func (p place) checkRightsCount(s *Spec, entries, trusted []string) {
	for i, entry := range entries {
		name, from, hasHost := CutHost(entry)
		if !strings.Contains(name, "@") && s.IsDomain(from) {
			continue
		}
		if hasHost && !slices.ContainsFunc(trusted, func(host string) bool { return MatchHost(from, host) }) {
			p.index(i).warnf("%s has no effect: rights count only from the server's host and from server.managerHosts", entry)
		}
	}
}
