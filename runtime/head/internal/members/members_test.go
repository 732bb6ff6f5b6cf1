package members

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestGroupsFollowTheSightings(t *testing.T) {
	for _, c := range []struct{ sightings, want string }{
		{"login=users,lab", "users,lab"},
		{"login=users,lab node=users", "users,lab"},
		{"login=users,lab =users", "users,lab"},
		{"login=users =users,lab", "users,lab"},
		{"login=users,lab =users,lab =users", "users"},
		{"login=users,lab =users,lab login=users", "users"},
		{"login=users,lab login=users login=users,lab", "users,lab"},
		{"login=users =users login=staff", "staff"},
	} {
		var r Record
		for word := range strings.FieldsSeq(c.sightings) {
			host, groups, _ := strings.Cut(word, "=")
			r = r.With(Sighting{host, strings.Split(groups, ",")})
		}
		if got := strings.Join(r.Groups(), ","); got != c.want {
			t.Errorf("after %s the groups are %s, want %s", c.sightings, got, c.want)
		}
	}
}

func TestManyHostsDoNotPushOutTheServersSighting(t *testing.T) {
	r := Record{{Server, []string{"users", "lab"}}}
	for i := range 100 {
		r = r.With(Sighting{fmt.Sprint("n", i), []string{"users"}})
	}
	if len(r) != maxSightings || !slices.Contains(r.Groups(), "lab") {
		t.Errorf("the record is %v", r)
	}
}
