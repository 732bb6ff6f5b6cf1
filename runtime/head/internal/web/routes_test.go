package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// people is a set of those who visit in these tests.
type people int

const (
	fromAfar people = 1 << iota // not logged in
	onLoopback
	otherUser
	theOwner
	aCoordinator
	anOperator
	aManager

	operators = anOperator | aManager
	loggedIn  = otherUser | theOwner | aCoordinator | operators
	everybody = fromAfar | onLoopback | loggedIn
)

var userOf = map[people]string{otherUser: "bob", theOwner: "secret-owner", aCoordinator: "cora", anOperator: "otto", aManager: "mia"}

// permission is what a request gives. Those who are not admitted are refused, and those not in shown do not see the text.
type permission struct {
	path     string
	admitted people
	text     string
	shown    people
}

// permissions has every route.
func permissions(queryOtherJobs bool) map[string][]permission {
	var open people
	seers := theOwner | aCoordinator | operators
	ownShare := theOwner | operators
	if queryOtherJobs {
		open = onLoopback
		seers = loggedIn | onLoopback
		ownShare = seers
	}
	table := map[string][]permission{
		"GET /{$}": {{"/", everybody, "secret-note", loggedIn | open}},
		"GET /my": {
			{"/my", loggedIn, "secret-running", theOwner},
			{"/my?show=past", loggedIn, "secret-past", theOwner},
			{"/my?account=secret-account", aCoordinator, "secret-running", aCoordinator},
		},
		"GET /jobs/{id}/output": {{"/jobs/3/output", theOwner | operators, "secret-waiting", theOwner | operators}},
		"GET /jobs": {
			{"/jobs", everybody, "secret-running", seers},
			{"/jobs?show=blocked", everybody, "secret-array", seers},
			{"/jobs?show=finished", everybody, "secret-past", seers},
			{"/jobs?q=0", everybody, "secret-past", seers},
			{"/jobs?q=failed", everybody, "secret-failed", seers},
		},
		"GET /jobs/{id}": {
			{"/jobs/0", seers, "secret-past", seers},
			{"/jobs/2", seers, "secret-running", seers},
			{"/jobs/2", seers, "jobs/2/output", theOwner | operators},
			{"/jobs/3", seers, "secret-waiting", seers},
			{"/jobs/4%5B1%5D", seers, "secret-array", seers},
		},
		"GET /nodes": {{"/nodes", everybody, "secret-note", loggedIn | open}},
		"GET /nodes/{name}": {
			{"/nodes/n1", everybody, "secret-running", seers},
			{"/nodes/n1", everybody, "secret-failed", seers},
			{"/nodes/n1", everybody, "jobs/2", seers},
			{"/nodes/n2", everybody, "secret-health", loggedIn | open},
			{"/nodes/n2", everybody, "secret-marker", operators | open},
		},
		"GET /reservations": {
			{"/reservations", everybody, "secret-course", loggedIn | open},
			{"/reservations", everybody, "secret-owner", seers},
		},
		"GET /fairshare": {
			{"/fairshare", everybody, "secret-owner", ownShare},
			{"/fairshare", everybody, "secret-account", loggedIn | open},
			{"/fairshare", everybody, "hours left", loggedIn | open},
		},
		"GET /config": {
			{"/config", everybody, "secret-author", aManager | open},
			{"/config", everybody, "secret-setting", aManager | open},
			{"/config", everybody, "secret-overrider", loggedIn | open},
			{"/config", everybody, "secret-finding", loggedIn | open},
			{"/config", everybody, "killDelay", loggedIn | open},
		},
		"GET /":              {{"/nosuch", 0, "no such page", everybody}},
		"GET /assets/{file}": {{"/assets/style.css", everybody, "color", everybody}},
		"GET /metrics":       {{"/metrics", everybody, "secret", 0}},
		"GET /healthz":       {{"/healthz", everybody, "ok", everybody}},
		"POST /logout":       {{"/logout", loggedIn, "torsion login", everybody &^ loggedIn}},
	}
	const overseers = theOwner | aCoordinator | operators
	for _, a := range []struct {
		pattern, path, offeredOn string
		may                      people
	}{
		{"/jobs/{id}/delete", "/jobs/2/delete", "/jobs/2", overseers},
		{"/jobs/{id}/hold", "/jobs/3/hold", "/jobs/3", overseers},
		{"/jobs/{id}/release", "/jobs/4%5B%5D/release", "/jobs/4", overseers},
		{"/jobs/{id}/requeue", "/jobs/2/requeue", "/jobs/2", theOwner | operators},
		{"/jobs/{id}/repeat", "/jobs/1/repeat", "/jobs/1", theOwner | aManager},
		{"/jobs/{id}/resubmit", "/jobs/5%5B%5D/resubmit", "/jobs/5", theOwner | aManager},
		{"/nodes/{name}/offline", "/nodes/n1/offline", "/nodes/n1", operators},
		{"/nodes/{name}/clear", "/nodes/n2/clear", "/nodes/n2", operators},
		{"/nodes/{name}/note", "/nodes/n2/note", "/nodes/n2", operators},
		{"/reserve", "/reserve", "/reservations", operators},
		{"/reservations/{id}/release", "/reservations/secret-course.0/release", "/reservations", operators},
	} {
		table["GET "+a.pattern] = []permission{{a.path, a.may, `name="key"`, a.may}}
		table["POST "+a.pattern] = []permission{{a.path + "?key=k&nodes=n1", a.may, "<html", everybody &^ a.may}}
		page, admitted := "GET /jobs/{id}", seers
		if strings.HasPrefix(a.offeredOn, "/nodes") {
			page, admitted = "GET /nodes/{name}", everybody
		} else if a.offeredOn == "/reservations" {
			page, admitted = "GET /reservations", everybody
		}
		table[page] = append(table[page], permission{a.offeredOn, admitted, a.path[1:] + `"`, a.may})
	}
	return table
}

// fullOfSecrets has "secret" in every name and text that is somebody's. The owner's job 0 is in the history,
// 1 has failed, 2 runs, 3 waits with a reservation, 4 is a held array, and 5 a failed one.
// Each action begins from that state.
func fullOfSecrets(t *testing.T, queryOtherJobs bool) *cluster {
	c := newCluster(t, time.Now().Add(-20*time.Minute), fmt.Sprintf(`{
		"server": {"queryOtherJobs": %t, "operators": ["otto"], "managers": ["mia"]},
		"nodes": {"n1": {"np": 2, "gpus": 1}, "n2": {"np": 1}},
		"groups": {"secret-group": {"fairshare": {"target": 20}}},
		"accounts": {"secret-account": {"coordinators": ["cora"], "budget": {"hours": 1000, "period": "month"}}}}`, queryOtherJobs))
	marker := access.Caller{User: account.User{Name: "secret-marker"}, Host: "secret-host", Role: access.Operator}
	c.Audited(marker, api.AuditEntry{Action: api.AuditMark, Targets: []string{"n2"}}, func() {
		must(t, c.MarkNode(marker, "n2", api.NodeMarks{Offline: new(true), Note: new("secret-note")}))
	})
	c.Beat("n2", link.Beat{Unhealthy: "secret-health"})
	submit := func(name, more string) job.ID {
		id := c.submit("secret-owner", fmt.Sprintf(`{"name": "secret-%s", "account": "secret-account", %s}`, name, more))
		c.turn()
		return id
	}
	const small = `"resources": {"nodes": "1:gpus=1", "walltime": 3600}`
	c.end(submit("past", small), exitCode(0))
	c.leaveQstat()
	c.end(submit("failed", small), exitCode(1))
	submit("running", small)
	submit("waiting", small)
	submit("array", `"indices": "1-3", "hold": true, `+small)
	c.end(submit("sweep", `"indices": "1", "resources": {"walltime": 60}`).Element(1), exitCode(1))
	start := time.Now().Add(6 * time.Hour)
	_, err := c.Reserve(marker, &api.NewReservation{Name: "secret-course", Start: start, End: start.Add(time.Hour),
		Reserved: spec.Reserved{Hosts: []string{"n1"}}, Admission: spec.Admission{Users: []string{"secret-student"}}})
	must(t, err)
	revision := api.Revision{Author: "secret-author", Changes: []spec.Change{{Path: spec.Path{"users", "secret-setting", "priority"}, New: []byte("5")}}}
	override := spec.Override{By: "secret-overrider", Change: spec.Change{Path: spec.Path{"server", "killDelay"}, New: []byte("9")}}
	c.Revise(api.Source{Revision: revision}, state.Overlay{InForce: c.Config.InForce, Overrides: []spec.Override{override}})
	c.FolderIs("", false, &state.Grounds{Full: []string{"secret-finding"}, Public: []string{"secret-finding"}}, nil)
	c.turn()
	c.site.ClientOf = func(caller access.Caller) *api.Client {
		calls, _ := c.serve(forgetful{c.db})
		return calls.ClientOf(caller)
	}
	return c
}

func (c *cluster) visitorOf(who people) visitor.Visitor {
	switch who {
	case fromAfar:
		return c.fromAfar().visitor
	case onLoopback:
		return c.visitor
	}
	v := c.as(userOf[who]).visitor
	v.LogOut = func() error { return nil }
	return v
}

func TestEveryRouteIsInTheTable(t *testing.T) {
	site, table := newCluster(t, time.Now(), `{}`).site, permissions(true)
	for _, pattern := range site.patterns {
		if table[pattern] == nil {
			t.Errorf("permissions does not say who may %s", pattern)
		}
	}
	for pattern, requests := range table {
		method, _, _ := strings.Cut(pattern, " ")
		for _, p := range requests {
			if _, matched := site.mux.Handler(httptest.NewRequest(method, p.path, nil)); matched != pattern {
				t.Errorf("%s is a request for %q, not for %s", p.path, matched, pattern)
			}
		}
	}
}

func TestEveryRouteAsEverybody(t *testing.T) {
	for _, queryOtherJobs := range []bool{true, false} {
		c := fullOfSecrets(t, queryOtherJobs)
		for pattern, requests := range permissions(queryOtherJobs) {
			method, _, _ := strings.Cut(pattern, " ")
			for _, p := range requests {
				for who := fromAfar; who <= aManager; who <<= 1 {
					if fault := c.try(method, p, who); fault != "" {
						t.Errorf("queryOtherJobs %t, %s %s as %s: %s", queryOtherJobs, method, p.path, who, fault)
					}
				}
			}
		}
	}
}

func (who people) String() string {
	switch who {
	case fromAfar:
		return "nobody"
	case onLoopback:
		return "nobody on loopback"
	}
	return userOf[who]
}

// try says what is wrong with the answer, if anything.
func (c *cluster) try(method string, p permission, who people) (fault string) {
	answer := httptest.NewRecorder()
	c.site.ServeHTTP(answer, visitor.With(httptest.NewRequest(method, p.path, nil), c.visitorOf(who)))
	body := strings.ReplaceAll(answer.Body.String(), "<bdi>"+userOf[who]+"</bdi><button>Log out", "")
	wanted := []int{http.StatusForbidden, http.StatusNotFound}
	if p.admitted&who != 0 {
		wanted = []int{http.StatusOK, http.StatusSeeOther}
	}
	totalsOnly := who == fromAfar || who == onLoopback && !c.Config.InForce.Server.QueryOtherJobs
	isPage := strings.HasPrefix(answer.Header().Get("Content-Type"), "text/html")
	switch shown := strings.Contains(body, p.text); {
	case !slices.Contains(wanted, answer.Code):
		return fmt.Sprintf("status %d, want one of %v", answer.Code, wanted)
	case shown != (p.shown&who != 0):
		return fmt.Sprintf("that %q is shown is %t", p.text, shown)
	case totalsOnly && strings.Contains(body, "secret"):
		return fmt.Sprintf("the totals have %.40q", body[strings.Index(body, "secret"):])
	case totalsOnly && isPage && !strings.Contains(body, "torsion login"):
		return "the page does not say how to log in"
	}
	return ""
}

func TestAStrangerSeesNoQOS(t *testing.T) {
	c := newCluster(t, time.Now(), `{"qos": {"secret": {"fairshare": {"target": 10}}}}`)
	c.get("/fairshare").says("secret")
	c.fromAfar().get("/fairshare").omits("secret")
}
