package login_test

import (
	"net/http"
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestATokenInPlaceOfItsIDIsNotLogged(t *testing.T) {
	t.Parallel()
	var log lockedLog
	s := newSite(t, spec.Web{})
	s.Adjust = func(o *head.Options) { o.Log = zerolog.New(&log) }
	s.start()
	alice, b := s.As("alice", "login"), newBrowser(t)
	reader, err := alice.CreateToken(t.Context(), api.NewToken{ReadOnly: true})
	must(t, err)
	writer, err := alice.CreateToken(t.Context(), api.NewToken{})
	must(t, err)
	revoke := s.url() + "v1/tokens/" + writer.Secret + "/revoke"
	b.ask(http.StatusForbidden, http.MethodPost, revoke, "", "Authorization: Bearer "+reader.Secret)
	if !log.has("request refused") || log.has(writer.Secret) {
		t.Error("the log lacks the refusal, or has the token")
	}
	b.ask(http.StatusOK, http.MethodPost, revoke, "", "Authorization: Bearer "+writer.Secret)
	b.get(http.StatusUnauthorized, s.url()+"v1/identity", "Authorization: Bearer "+writer.Secret)
}
