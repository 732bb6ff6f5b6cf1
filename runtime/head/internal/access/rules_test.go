package access

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestRightsCountOnlyFromTrustedHosts(t *testing.T) {
	server := spec.Server{Hosts: []string{"standby"}, ManagerHosts: []string{"admin[1-2]"}, Managers: []string{"mary"}, Operators: []string{"otto"}}
	for _, c := range []struct {
		user, host string
		local      bool
		want       Role
	}{
		{"root", "head", false, Root},
		{"root", "standby", false, Root},
		{"root", "head", true, User},
		{"root", "admin1", false, User},
		{"mary", "admin2", false, Manager},
		{"mary", "n1", false, User},
		{"otto", "head", false, Operator},
		{"alice", "head", false, User},
	} {
		u := account.User{Name: c.user}
		if c.user != "root" {
			u.UID = 1000
		}
		caller, trusted := NewRules(&spec.Spec{Server: server}, "head", c.local).Identify(u, c.host)
		if caller.Role != c.want || trusted != (c.host != "n1") {
			t.Errorf("%+v: role %d, trusted %t", c, caller.Role, trusted)
		}
	}
}
