package login_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func startEtcd(t *testing.T) head.Etcd {
	config := embed.NewConfig()
	config.Dir = t.TempDir()
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenPeerUrls = config.ListenClientUrls
	config.TickMs = 10
	config.ElectionMs = 100
	etcd, err := embed.StartEtcd(config)
	must(t, err)
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	return head.Etcd{Endpoints: []string{"http://" + etcd.Clients[0].Addr().String()}, Prefix: "/torsion/"}
}

func TestCredentialsOutliveAFailover(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t)
	newHead := func(name string) *site {
		s := newSite(t, spec.Web{})
		s.config.Server.Hosts = []string{"head", "spare"}
		s.Adjust = func(o *head.Options) {
			o.Etcd = etcd
			o.Host = name
		}
		must(t, s.Start(s.config))
		return s
	}
	first := newHead("head")
	first.awaitLead()
	second := newHead("spare")
	b := newBrowser(t)
	spent, unspent := first.link("otto", "admin"), first.link("bob", "login")
	b.get(http.StatusOK, spent)
	before := first.url()
	bob := first.As("bob", "login")
	kept, err := bob.CreateToken(t.Context(), api.NewToken{})
	must(t, err)
	revoked, err := bob.CreateToken(t.Context(), api.NewToken{})
	must(t, err)
	must(t, bob.RevokeToken(t.Context(), revoked.ID))

	first.Stop()
	second.awaitLead()
	b.is("otto", second.url())
	if !b.operates(second.url()) {
		t.Error("the session has lost its rights")
	}
	newBrowser(t).get(http.StatusForbidden, second.url()+spent[len(before):])
	newBrowser(t).get(http.StatusOK, second.url()+unspent[len(before):]).says("<bdi>bob</bdi>")
	b.get(http.StatusOK, second.url()+"v1/identity", "Authorization: Bearer "+kept.Secret).says(`"user":"bob"`)
	b.get(http.StatusUnauthorized, second.url()+"v1/identity", "Authorization: Bearer "+revoked.Secret)
}

func (s *site) awaitLead() {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		_, err := s.Root.Status(s.Context())
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatal(err)
		}
	}
}
