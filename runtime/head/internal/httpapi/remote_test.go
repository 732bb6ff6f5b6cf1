package httpapi_test

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/httpapi"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
)

func TestAPortalSubmitsOverHTTPS(t *testing.T) {
	p := newPortal(t, headtest.Spec())
	alice := p.Users["alice"]
	alice.Home = "/home/alice"
	p.Users["alice"] = alice
	token := p.token("alice", "login", api.NewToken{})
	if token.URL != p.address()+"v1/" || token.Warning != "" {
		t.Errorf("got %+v", token)
	}
	for range 2 {
		p.expect(200, `"id":"0"`, token.Secret, "POST /v1/jobs", `{"name":"x"}`, api.KeyHeader, "one")
	}
	client := p.goClient(token)
	list, err := client.Jobs(t.Context(), api.JobQuery{Payload: true})
	headtest.Must(t, err)
	j := list.Jobs[0]
	hasHome := slices.ContainsFunc(j.Payload.Variables, func(v []byte) bool { return string(v) == "PBS_O_HOME=/home/alice" })
	if len(list.Jobs) != 1 || j.Owner != "alice" || j.Stdout.String() != "login:/home/alice/x.o0" || !hasHome {
		t.Errorf("got %d jobs: %+v, %q", len(list.Jobs), j, j.Payload.Variables)
	}
	headtest.Must(t, client.Delete(t.Context(), "0", api.Deletion{}))
	headtest.Must(t, client.RevokeToken(t.Context(), token.ID))
	if _, err := client.Nodes(t.Context()); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Errorf("after its revocation: %v", err)
	}

	trail, err := p.Root.Audit(t.Context(), api.AuditQuery{Users: []string{"alice"}})
	headtest.Must(t, err)
	var got []string
	for _, e := range trail.Entries {
		got = append(got, strings.TrimSpace(string(e.Action)+" "+e.Via))
	}
	if want := strings.ReplaceAll("token, submit VIA, delete VIA, token VIA", "VIA", "token "+token.ID); strings.Join(got, ", ") != want {
		t.Errorf("the audit trail has %q", got)
	}
}

func TestWhatIsNoTokenGetsAChallenge(t *testing.T) {
	p := newPortal(t, headtest.Spec())
	token := p.token("alice", "login", api.NewToken{}).Secret
	link, err := p.As("alice", "login").Login(t.Context())
	headtest.Must(t, err)
	for _, c := range []struct{ path, header, value, challenge string }{
		{"/v1/nodes", "Cookie", "token=" + token, `Bearer realm="torsion"`},
		{"/v1/nodes?access_token=" + token, "Accept", "*/*", `Bearer realm="torsion"`},
		{"/v1/nosuch", "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("alice:"+token)), `Bearer realm="torsion"`},
		{"/v1/nodes", "Authorization", "Bearer " + token + "x", `Bearer realm="torsion", error="invalid_token"`},
		{"/v1/nodes", "Authorization", "Bearer " + link.Secret, `Bearer realm="torsion", error="invalid_token"`},
	} {
		response, err := p.open("", "GET "+c.path, "", c.header, c.value)
		headtest.Must(t, err)
		response.Body.Close()
		if got := response.Header.Get("WWW-Authenticate"); response.StatusCode != http.StatusUnauthorized || got != c.challenge {
			t.Errorf("%s with %s: got %d, %s", c.path, c.header, response.StatusCode, got)
		}
	}
	p.expect(200, "alice", "", "GET /v1/identity", "", "Authorization", "bearer  "+token)
}

func TestPlainHTTPTakesATokenOnlyOnLoopback(t *testing.T) {
	config := headtest.Spec()
	config.Web.Listen = "127.0.0.1:0"
	p := &portal{Rig: headtest.New(t, config), client: http.DefaultClient}
	token := p.token("alice", "login", api.NewToken{}).Secret
	p.expect(200, "alice", token, "GET /v1/identity", "")
	p.expect(403, "plain HTTP", token, "GET /v1/identity", "", "X-Forwarded-For", "192.0.2.1", "X-Forwarded-Proto", "http")
	p.expect(200, "alice", token, "GET /v1/identity", "", "X-Forwarded-For", "192.0.2.1", "X-Forwarded-Proto", "https")
	if _, err := api.NewWebClient("http://192.0.2.1:8080/", token, nil); err == nil {
		t.Error("the Go client would send a token in the clear")
	}
}

func TestATokenIsNoWayRoundTheSubmitFilter(t *testing.T) {
	config := headtest.Spec()
	config.Server.SubmitFilter = "/usr/local/bin/filter"
	p := newPortal(t, config)
	token := p.token("alice", "login", api.NewToken{}).Secret
	p.expect(400, "submit filter", token, "POST /v1/jobs", `{"name":"x","workDir":"/"}`)
	p.expect(400, "interactive", token, "POST /v1/jobs", `{"name":"x","workDir":"/","filtered":true,"interactive":true}`)
	p.expect(200, `"id":"0"`, token, "POST /v1/jobs", `{"name":"x","workDir":"/","filtered":true}`)
	p.expect(403, "as root", p.token("mia", "admin", api.NewToken{}).Secret, "POST /v1/jobs", `{"name":"x","workDir":"/","filtered":true,"as":"root"}`)
}

func TestAComputeNodeMakesNoCredential(t *testing.T) {
	config := headtest.Spec()
	config.Server.AllowNodeSubmit = true
	config.Server.ManagerHosts = []string{"n2"}
	p := newPortal(t, config)
	for _, c := range []struct{ user, host, cause string }{
		{"alice", "n1", "compute node"}, {"mia", "n2", "compute node"}, {"no-such-user", "login", "knows no user"},
	} {
		_, tokenErr := p.As(c.user, c.host).CreateToken(t.Context(), api.NewToken{})
		_, linkErr := p.As(c.user, c.host).Login(t.Context())
		for _, err := range []error{tokenErr, linkErr} {
			if err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%s on %s: got %v", c.user, c.host, err)
			}
		}
	}
}

func TestATokenOutlivesARestartButNotARestore(t *testing.T) {
	p := newPortal(t, headtest.Spec())
	token := p.token("alice", "login", api.NewToken{})
	backup := p.Backup()
	p.Stop()
	stored, err := os.ReadFile(filepath.Join(p.Dir, "state", statedir.StoreFile))
	headtest.Must(t, err)
	if !bytes.Contains(stored, []byte(token.ID)) || bytes.Contains(stored, []byte(strings.TrimPrefix(token.Secret, api.TokenPrefix))) {
		t.Error("the store lacks the token's id, or has its secret")
	}
	p.start()
	p.expect(200, "alice", token.Secret, "GET /v1/identity", "")

	p.Stop()
	headtest.Must(t, os.RemoveAll(filepath.Join(p.Dir, "state")))
	_, err = head.Restore(head.RestoreOptions{StateDir: filepath.Join(p.Dir, "state")}, bytes.NewReader(backup))
	headtest.Must(t, err)
	p.start()
	p.expect(401, "revoked", token.Secret, "GET /v1/identity", "")
}

func TestWaitsAreBoundedAndEndWithTheirToken(t *testing.T) {
	p := newPortal(t, headtest.Spec())
	token := p.token("alice", "login", api.NewToken{})
	p.expect(200, `"id":"0"`, token.Secret, "POST /v1/jobs", aJob)
	statuses := make(chan error)
	for range httpapi.RemoteCalls + 1 {
		go func() {
			response, err := p.open(token.Secret, "GET /v1/jobs/0/end", "")
			if err == nil {
				response.Body.Close()
				err = errors.New(response.Status)
			}
			statuses <- err
		}()
	}
	if err := <-statuses; err.Error() != "503 Service Unavailable" {
		t.Errorf("one call too many: %v", err)
	}
	p.expect(200, "bob", p.token("bob", "login", api.NewToken{}).Secret, "GET /v1/identity", "")
	headtest.Must(t, p.As("alice", "login").RevokeToken(t.Context(), token.ID))
	for range httpapi.RemoteCalls {
		if err := <-statuses; err.Error() != "401 Unauthorized" {
			t.Errorf("a wait: %v", err)
		}
	}
}

func TestAConnectionServesCallAfterCall(t *testing.T) {
	p := newPortal(t, headtest.Spec())
	site, err := url.Parse(p.address())
	headtest.Must(t, err)
	conn, err := tls.Dial("tcp", site.Host, p.trust)
	headtest.Must(t, err)
	defer conn.Close()
	headtest.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	// The second has no token, and must not pass as the first's caller.
	const request = "GET /v1/identity HTTP/1.1\r\nHost: 127.0.0.1\r\n%s\r\n\r\n"
	fmt.Fprintf(conn, request+request, "Authorization: Bearer "+p.token("alice", "login", api.NewToken{}).Secret, "Connection: close")
	var answers bytes.Buffer
	_, err = answers.ReadFrom(conn)
	headtest.Must(t, err)
	if got := answers.String(); !strings.HasPrefix(got, "HTTP/1.1 200") || !strings.Contains(got, "HTTP/1.1 401") {
		t.Errorf("got %s", got)
	}
}
