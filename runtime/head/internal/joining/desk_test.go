package joining_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/join"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

type site struct {
	*headtest.Rig
	secret api.JoinFile
}

func newSite(t *testing.T) site {
	here := spec.Node{NP: 1, Address: "127.0.0.1", Joinable: true}
	config := headtest.Spec()
	config.Server.SlurmCommands = true
	config.Nodes = map[string]spec.Node{
		"n1": here, "n2": here, "head": here, "login": here,
		"plain": {NP: 1, Address: "127.0.0.1", Mom: &spec.NodeMom{Mom: spec.Mom{Environment: map[string]string{"OWN": "x"}}}},
		"far":   {NP: 1, Address: "127.0.0.2", Joinable: true},
		"sent":  {NP: 1, Address: "127.0.0.1", Joinable: true, Away: "RMA 4411"},
	}
	r := headtest.New(t, config)
	secret, err := r.Root.NewJoinSecret(t.Context(), api.JoinChange{Author: "ann"})
	headtest.Must(t, err)
	secret.Servers = []string{r.Address}
	return site{r, secret}
}

func (s site) client(name string) *join.Client {
	client, err := join.New(s.secret, name)
	headtest.Must(s, err)
	return client
}

// enrol returns the folder of the node's credentials.
func (s site) enrol(name string) (string, error) {
	dir := s.TempDir()
	key, err := pki.PublicKey(dir)
	headtest.Must(s, err)
	credentials, err := s.client(name).Enrol(s.Context(), api.Enrolment{PublicKey: key})
	if err != nil {
		return "", err
	}
	return dir, pki.Install(dir, credentials)
}

// refuses checks each question that gives something away.
func (s site) refuses(name, cause string) {
	s.Helper()
	client := s.client(name)
	_, enrolErr := s.enrol(name)
	_, _, settingsErr := client.Settings(s.Context())
	_, releaseErr := client.Release(s.Context())
	var program strings.Builder
	programErr := client.Download(s.Context(), join.Release{}, "torsion", &program)
	for _, err := range []error{enrolErr, settingsErr, releaseErr, programErr} {
		if refusal, ok := errors.AsType[*api.Error](err); !ok || !strings.Contains(refusal.Cause, cause) {
			s.Errorf("%s: got %v, want %q", name, err, cause)
		}
	}
}

func TestWhoMayNotJoin(t *testing.T) {
	s := newSite(t)
	s.Order(s.Session("n2"), func(o link.Order) bool { return o.Config != nil })
	before, err := s.Root.Status(t.Context())
	headtest.Must(t, err)
	for name, cause := range map[string]string{
		"head": "is a head", "login": "is a submit host", "admin": "is a submit host", "LOGIN.example.org": "is a submit host",
		"plain": "do not mark plain as joinable", "far": "only from its declared address", "sent": "is away: RMA 4411",
		"n2": "is connected", "n9": "is not a node", "": "is not a node",
	} {
		s.refuses(name, cause)
	}
	after, err := s.Root.Status(t.Context())
	headtest.Must(t, err)
	for i, h := range after.Hosts {
		if h.Key != before.Hosts[i].Key {
			t.Errorf("%s has another key", h.Name)
		}
	}
}

func TestAJoinedNodeOutlastsTheSecret(t *testing.T) {
	s := newSite(t)
	settings, _, err := s.client("n1.example.org").Settings(t.Context())
	headtest.Must(t, err)
	if _, told := settings.Nodes["plain"]; told || len(settings.Server.Hosts) != 1 || !settings.Server.SlurmCommands {
		t.Errorf("n1 is told %+v", settings)
	}
	dir, err := s.enrol("n1.example.org")
	headtest.Must(t, err)
	headtest.Must(t, s.Root.RevokeJoinSecret(t.Context(), s.secret.ID, api.JoinChange{}))
	s.refuses("n2", "has been revoked")

	own, err := pki.ClientConfig(dir)
	headtest.Must(t, err)
	_, err = s.Greet(own, link.Greeting{Version: link.Version, Session: true})
	headtest.Must(t, err)

	trail, err := s.Root.Audit(t.Context(), api.AuditQuery{Actions: []api.AuditAction{api.AuditJoin, api.AuditJoinSecret}})
	headtest.Must(t, err)
	var details []string
	for _, e := range trail.Entries {
		details = append(details, e.Targets[0]+" "+e.Detail)
	}
	want := strings.ReplaceAll("ID made; n1 from 127.0.0.1, with the join secret ID; ID revoked", "ID", s.secret.ID)
	if got := strings.Join(details, "; "); got != want {
		t.Errorf("the audit trail has %q", got)
	}
}

func TestASecretAndAHostsKeyDoNotStandForEachOther(t *testing.T) {
	s := newSite(t)
	config, err := pki.JoinConfig(s.secret)
	headtest.Must(t, err)
	if _, err := s.Greet(config, link.Greeting{Version: link.Version, Session: true}); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Errorf("a session with the secret: %v", err)
	}
	dir, err := s.enrol("n1")
	headtest.Must(t, err)
	key, keyErr := os.ReadFile(filepath.Join(dir, "host.key"))
	certificate, certificateErr := os.ReadFile(filepath.Join(dir, "host.crt"))
	headtest.Must(t, errors.Join(keyErr, certificateErr))
	s.secret.Key = string(key)
	s.secret.Certificate = string(certificate)
	s.refuses("n2", "was never one")
}

func TestOnlyRootManagesSecrets(t *testing.T) {
	s := newSite(t)
	manager := s.As("mia", "admin")
	_, newErr := manager.NewJoinSecret(t.Context(), api.JoinChange{})
	_, listErr := manager.JoinSecrets(t.Context())
	for _, err := range []error{newErr, listErr, manager.RevokeJoinSecret(t.Context(), s.secret.ID, api.JoinChange{})} {
		if !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("got %v", err)
		}
	}
	if err := s.Root.RevokeJoinSecret(t.Context(), "nosuch", api.JoinChange{}); !headtest.RefusedWith(err, api.BadValue) {
		t.Errorf("got %v", err)
	}
}
