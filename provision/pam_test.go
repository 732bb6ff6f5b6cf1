package provision

import (
	"slices"
	"strings"
	"testing"
)

var pamLayouts = map[string]string{
	"Debian": "# PAM for sshd\n@include common-auth\naccount required pam_nologin.so\n@include common-account\n@include common-session\n@include common-password\n",
	"RHEL":   "#%PAM-1.0\nauth substack password-auth\naccount include password-auth\nsession include password-auth\nsession include postlogin\n",
}

func TestLoginRulesEncloseTheSitesOwn(t *testing.T) {
	const check = `account [success=4 default=ignore] pam_succeed_if.so quiet uid eq 0 # torsion apply
account [success=3 default=ignore] pam_succeed_if.so quiet uid eq 1000 # torsion apply
account [success=2 default=ignore] pam_succeed_if.so quiet user ingroup [domain admins] # torsion apply
account [success=1 default=ignore] pam_succeed_if.so quiet user ingroup audit:audit # torsion apply
account [success=ignore ignore=ignore default=die] pam_exec.so quiet stdout /usr/local/bin/torsion-node login # torsion apply
`
	e := exempt{[]int{1000}, []string{"domain admins", "audit"}}
	for name, file := range pamLayouts {
		got := withLoginRules(file, e)
		if !strings.HasPrefix(strings.TrimPrefix(got, "#%PAM-1.0\n"), check) || !strings.HasSuffix(got, "login --join # torsion apply\n") {
			t.Errorf("%s became\n%s", name, got)
		}
		if withLoginRules(got, e) != got || withoutLoginRules(got) != file {
			t.Errorf("%s changes again, or does not come back", name)
		}
		if withLoginRules(strings.TrimSuffix(file, "\n"), e) != got {
			t.Errorf("%s differs without its last line end", name)
		}
	}
}

func TestOtherAdministratorsKeepTheirLogin(t *testing.T) {
	s := &State{login: loginState{pam: withLoginRules(pamLayouts["RHEL"], exempt{uids: []int{1001}}), sshUID: 1000}}
	for one, want := range map[bool][]int{false: {1000, 1001}, true: {1000}} {
		c := ChangeOfLogins(s, Role{Logins: Logins{JobsOnly: true, OneSSHUser: one}})
		if got := exemptUIDs(c.after); !slices.Equal(got, want) || len(c.Steps) != 1 {
			t.Errorf("with one SSH user %t: %v are exempt, after %v", one, got, c.Steps)
		}
	}
}
