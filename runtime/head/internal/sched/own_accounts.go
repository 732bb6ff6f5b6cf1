package sched

// AccountsOf is a user's own accounts, or for a user without any, the declared ones that admit them. The primary group comes first.
func (p *Policy) AccountsOf(user string, groups []string) []string {
	who := applicant{user: user, others: groups}
	if len(groups) > 0 {
		who.group = groups[0]
	}
	return p.openTo(who)
}
