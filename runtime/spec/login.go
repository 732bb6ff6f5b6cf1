package spec

import "strings"

// Login says who may log in to a node over SSH.
type Login string

// JobsOnly admits a user only while they have a job on the node. The zero Login leaves logins alone.
const JobsOnly Login = "jobsOnly"

func (c *checker) checkLogin() {
	at := c.at("mom", "loginGroups")
	if len(c.Mom.LoginGroups) > 0 && c.Mom.Login != JobsOnly {
		at.errorf(`loginGroups has no effect without login: "jobsOnly"`)
	}
	for _, group := range c.Mom.LoginGroups {
		// PAM's files have no way to quote these.
		unfit := strings.ContainsFunc(group, func(r rune) bool { return r < ' ' || strings.ContainsRune("#:[]", r) })
		if unfit || group == "" || len(group) > 256 || strings.HasSuffix(group, `\`) {
			at.errorf("%.80q is no name of a group that PAM can read: it needs 1 to 256 characters, without #, :, brackets or control characters", group)
		}
	}
}
