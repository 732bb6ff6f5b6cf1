package spec

import "testing"

var namedHosts = &Spec{
	Server: Server{Hosts: []string{"head.example.org"}, SubmitHosts: []string{"login[1-2]"}},
	Nodes:  map[string]Node{"n[01-10]": {}},
}

func TestEntriesGiveRightsToTheUserMeant(t *testing.T) {
	const ad = "alice@ad.example.org"
	for _, c := range []struct {
		entry, user, host string
		want              bool
	}{
		{"alice", "alice", "login1", true},
		{"alice", ad, "login1", false},
		{"alice@login1", "alice", "login1", true},
		{"alice@login1", "alice", "login2", false},
		{"alice@login1", "alice@login1", "login2", false},
		{"alice@N03", "alice@N03", "login2", false},
		{"alice@head.example.org", "alice@head.example.org", "login1", false},
		{"alice@*", ad, "login1", false},
		{"alice@*.example.org", ad, "head.example.org", false},
		{ad, ad, "login1", true},
		{ad, "alice", "login1", false},
		{ad, "alice@other.example.org", "login1", false},
		{ad + "@login1", ad, "login1", true},
		{ad + "@login1", ad, "login2", false},
		{ad + "@login*", "alice", "login1", false},
		{"*@ad.example.org", ad, "login1", true},
		{"*@ad.example.org", "alice", "login1", false},
		{"*@login1", ad, "login1", true},
		{`AD\alice`, `AD\alice`, "login1", true},
		{`AD\alice`, "ADalice", "login1", false},
		{`AD\*@login1`, `AD\alice`, "login1", true},
	} {
		if got := namedHosts.ListsUser([]string{c.entry}, c.user, c.host); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestGroupAmongTellsHostsFromDomains(t *testing.T) {
	const ad = "domain users@ad.example.org"
	for text, want := range map[string]string{
		"": "", ad: ad, ad + "@login1": ad, "lab@login1": "lab", "lab@login1.example.org": "lab",
		"lab@ad.example.org": "lab@ad.example.org", "domain users": "domain users",
	} {
		if got := namedHosts.GroupAmong(text, []string{"lab", ad}); got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}
