package httpapi_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// standing is how a caller stands to alice's job.
type standing int

const (
	anyUser standing = 1 << iota
	theOwner
	aCoordinator
	anOperator
	aManager

	noToken   standing = 0
	managers           = aManager
	operators          = managers | anOperator
	controls           = operators | theOwner
	oversees           = controls | aCoordinator
	everybody          = oversees | anyUser
)

type jobKind int

const (
	held jobKind = iota
	running
	deleted
	deletedArray
)

// routeCase is a route and who may use it. {id} is a job of alice's.
type routeCase struct {
	pattern string
	allowed standing
	changes bool
	body    string
	// suffix is added to the path.
	suffix string
	job    jobKind
	// status is what those get who may, if not 200.
	status int
}

const aJob = `{"name":"x","workDir":"/","hold":true,"account":"chem"}`

var routeCases = []routeCase{
	{pattern: "GET /v1/openapi.json", allowed: everybody},
	{pattern: "GET /v1/identity", allowed: everybody},
	{pattern: "GET /v1/events", allowed: everybody},
	{pattern: "GET /v1/cluster", allowed: everybody},
	{pattern: "GET /v1/status", allowed: everybody},
	{pattern: "GET /v1/nodes", allowed: everybody},
	{pattern: "GET /v1/config/settings", allowed: everybody},
	{pattern: "GET /v1/members", allowed: everybody},
	{pattern: "GET /v1/reboot", allowed: everybody},
	{pattern: "GET /v1/report", allowed: everybody},
	{pattern: "GET /v1/reservations", allowed: everybody},
	{pattern: "GET /v1/schedule", allowed: everybody, suffix: "?factors=true"},
	{pattern: "GET /v1/scheduler", allowed: everybody},
	{pattern: "GET /v1/usage", allowed: everybody},
	{pattern: "GET /v1/tokens", allowed: managers, suffix: "?all=true"},
	{pattern: "POST /v1/gaps", allowed: everybody},
	{pattern: "POST /v1/past-jobs", allowed: everybody},
	{pattern: "POST /v1/job-ends", allowed: everybody, body: `{"ids":["{id}"]}`},
	{pattern: "POST /v1/job-trials", allowed: managers | theOwner, body: `{"name":"x","workDir":"/","as":"alice"}`},
	{pattern: "POST /v1/audit", allowed: operators},

	{pattern: "GET /v1/jobs", allowed: oversees, suffix: "?id={id}&events=true&payload=true", job: running},
	{pattern: "GET /v1/job-rows", allowed: oversees, suffix: "?id={id}", job: running},
	{pattern: "GET /v1/job-briefs", allowed: oversees, suffix: "?id={id}&detail=true", job: running},
	{pattern: "GET /v1/jobs/{id}/outlook", allowed: oversees},
	{pattern: "GET /v1/jobs/{id}/review", allowed: oversees, job: deleted},
	{pattern: "GET /v1/jobs/{id}/series", allowed: oversees, job: running},
	{pattern: "GET /v1/jobs/{id}/end", allowed: oversees, job: deleted},
	{pattern: "GET /v1/jobs/{id}/output", allowed: controls, status: http.StatusBadRequest},
	{pattern: "POST /v1/jobs/{id}/output", allowed: controls, status: http.StatusBadRequest},

	{pattern: "POST /v1/jobs", allowed: managers | theOwner, changes: true, body: `{"name":"x","workDir":"/","hold":true,"as":"alice"}`},
	{pattern: "POST /v1/jobs/{id}/resubmit", allowed: managers | theOwner, changes: true, body: `{"outcomes":["deleted"]}`, job: deletedArray},
	{pattern: "POST /v1/jobs/{id}/repeat", allowed: managers | theOwner, changes: true, body: `{"walltime":"1:00"}`, job: deleted},
	{pattern: "POST /v1/jobs/{id}/delete", allowed: oversees, changes: true},
	{pattern: "POST /v1/jobs/{id}/hold", allowed: oversees, changes: true, body: `{"holds":"u"}`},
	{pattern: "POST /v1/jobs/{id}/release", allowed: oversees, changes: true, body: `{"holds":"u"}`},
	{pattern: "POST /v1/jobs/{id}/alter", allowed: controls, changes: true, body: `{"name":"y"}`},
	{pattern: "POST /v1/jobs/{id}/swap", allowed: controls, changes: true, body: `{"with":"0"}`},
	{pattern: "POST /v1/jobs/{id}/signal", allowed: oversees, changes: true, body: `{"name":"USR1"}`, job: running},
	{pattern: "POST /v1/jobs/{id}/signal-some", allowed: oversees, changes: true, body: `{"number":10,"to":"script"}`, job: running},
	{pattern: "POST /v1/jobs/{id}/message", allowed: controls, changes: true, body: `{"text":"hi"}`, job: running},
	{pattern: "POST /v1/jobs/{id}/requeue", allowed: controls, changes: true, job: running},
	{pattern: "POST /v1/jobs/{id}/rerun", allowed: operators, changes: true, job: running},
	{pattern: "POST /v1/jobs/{id}/run", allowed: operators, changes: true},
	{pattern: "POST /v1/jobs/{id}/override", allowed: operators, changes: true, status: http.StatusBadRequest},
	{pattern: "POST /v1/jobs/{id}/priority", allowed: operators, changes: true},
	{pattern: "POST /v1/nodes/{name}/marks", allowed: operators, changes: true, body: `{"note":"fan"}`},
	{pattern: "POST /v1/reservations", allowed: operators, changes: true},
	{pattern: "POST /v1/reservations/{id}/release", allowed: operators, changes: true, status: http.StatusBadRequest},
	{pattern: "POST /v1/scheduler/pause", allowed: operators, changes: true, body: `{"paused":false}`},
	{pattern: "POST /v1/wake", allowed: operators, changes: true, status: http.StatusBadRequest},
	{pattern: "POST /v1/tokens/{id}/revoke", allowed: everybody, changes: true, status: http.StatusBadRequest},

	{pattern: "POST /v1/tokens"},
	{pattern: "POST /v1/logins"},
	{pattern: "GET /v1/backup"},
	{pattern: "GET /v1/profile/{name}"},
	{pattern: "POST /v1/shutdown"},
	{pattern: "POST /v1/hosts/{name}/enrol"},
	{pattern: "POST /v1/hosts/{name}/enrol-member"},
	{pattern: "GET /v1/join-secrets"},
	{pattern: "POST /v1/join-secrets"},
	{pattern: "POST /v1/join-secrets/{id}/revoke"},
	{pattern: "GET /v1/config"},
	{pattern: "GET /v1/config/revisions"},
	{pattern: "GET /v1/config/revisions/{number}"},
	{pattern: "POST /v1/config/revisions/{number}/git"},
	{pattern: "POST /v1/config"},
	{pattern: "POST /v1/config/edits"},
	{pattern: "POST /v1/config/numbering"},
	{pattern: "POST /v1/audit/upgrades"},
	{pattern: "POST /v1/setups"},
	{pattern: "POST /v1/reboot"},
	{pattern: "POST /v1/reboot/cancel"},
	{pattern: "POST /v1/reboot/resume"},
	{pattern: "POST /v1/jobs/{id}/task"},
	{pattern: "POST /v1/jobs/{id}/step"},
	{pattern: "POST /v1/trunk"},
	{pattern: "POST /v1/jobs/{id}/terminal"},
	{pattern: "POST /v1/jobs/{id}/attach"},

	{pattern: "POST /v1/jobs/all/delete", allowed: everybody, changes: true},
}

// subject makes the job that a case is about.
func (c routeCase) subject(p *portal, alice *api.Client) string {
	if c.allowed == noToken || !strings.Contains(c.pattern+c.suffix+c.body, "{id}") {
		return "0"
	}
	var sub api.Submission
	headtest.Must(p, json.Unmarshal([]byte(aJob), &sub))
	sub.Hold = c.job != running
	if c.job == deletedArray {
		sub.Indices = idset.Range(1, 2)
	}
	receipt, err := alice.Submit(p.Context(), &sub)
	headtest.Must(p, err)
	id := receipt.ID.String()
	if c.job == deleted || c.job == deletedArray {
		headtest.Must(p, alice.Delete(p.Context(), id, api.Deletion{}))
	}
	return id
}

func TestEveryRouteAsEveryCaller(t *testing.T) {
	config := headtest.Spec()
	config.Nodes = map[string]spec.Node{"n1": {NP: 500}}
	config.Accounts = map[string]spec.Account{"chem": {Coordinators: []string{"cora"}}}
	p := newPortal(t, config)
	n1 := p.Session("n1")
	go func() { _, _ = io.Copy(io.Discard, n1) }()
	alice := p.As("alice", "login")
	headtest.Must(t, headtest.Ask(alice, "POST", "/v1/jobs", aJob))

	roots, err := p.Root.CreateToken(t.Context(), api.NewToken{})
	headtest.Must(t, err)
	callers := []struct {
		name  string
		is    standing
		token api.IssuedToken
	}{
		{"another user", anyUser, p.token("bob", "login", api.NewToken{})},
		{"a manager on a host without her rights", anyUser, p.token("mia", "login", api.NewToken{})},
		{"the owner", theOwner, p.token("alice", "login", api.NewToken{})},
		{"a coordinator", aCoordinator, p.token("cora", "login", api.NewToken{})},
		{"an operator", anOperator, p.token("otto", "admin", api.NewToken{})},
		{"a manager", aManager, p.token("mia", "admin", api.NewToken{})},
		{"a manager, read-only", aManager, p.token("mia", "admin", api.NewToken{ReadOnly: true})},
		{"the server's own user", aManager, roots},
	}
	_, text := p.ask(roots.Secret, "GET /v1/openapi.json", "")
	doc := readDescription(t, text)
	checkTableIsWhole(t, doc)

	for _, c := range routeCases {
		p.expect(http.StatusUnauthorized, "Bearer", "", c.pattern, c.body) // as nobody
		id := ""
		for _, caller := range callers {
			if id == "" || c.changes {
				id = c.subject(p, alice)
			}
			fill := strings.NewReplacer("{id}", id, "{name}", "n1", "{number}", "1")
			request := fill.Replace(c.pattern + c.suffix)
			body := fill.Replace(c.body)
			want := cmp.Or(c.status, http.StatusOK)
			if c.allowed&caller.is == 0 || c.changes && caller.token.ReadOnly {
				want = http.StatusForbidden
			}
			status, answer := p.ask(caller.token.Secret, request, body)
			if status != want {
				t.Errorf("%s as %s: got %d %.200s, want %d", request, caller.name, status, answer, want)
			}
			if c.allowed == noToken && !strings.Contains(answer, "only on the socket") {
				t.Errorf("%s as %s: got %s", request, caller.name, answer)
			}
			if c.allowed != noToken && answer != "" {
				doc.check(t, c.pattern, body, status, answer)
			}
		}
	}
}

// checkTableIsWhole takes the routes of the web port from the description, and the others from the source.
func checkTableIsWhole(t *testing.T, doc *description) {
	var routes []string
	for path, methods := range doc.paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	files, err := filepath.Glob("*.go")
	headtest.Must(t, err)
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		headtest.Must(t, err)
		for _, match := range regexp.MustCompile(`socketOnly\("(.*?)"`).FindAllSubmatch(source, -1) {
			routes = append(routes, string(match[1]))
		}
	}
	for _, route := range routes {
		if !slices.ContainsFunc(routeCases, func(c routeCase) bool { return c.pattern == route }) {
			t.Errorf("routeCases lacks %s", route)
		}
	}
}
