package httpapi_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// portal is a real server, and a client of its web port.
type portal struct {
	*headtest.Rig
	config *spec.Spec
	trust  *tls.Config
	client *http.Client
	url    string // once it is known
}

// newPortal serves HTTPS on loopback.
func newPortal(t *testing.T, config *spec.Spec) *portal {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	headtest.Must(t, err)
	files := &spec.WebTLS{CertFile: filepath.Join(t.TempDir(), "cert"), KeyFile: filepath.Join(t.TempDir(), "key")}
	headtest.Must(t, os.WriteFile(files.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	headtest.Must(t, os.WriteFile(files.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	config.Web = spec.Web{Listen: "127.0.0.1:0", TLS: files}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	t.Cleanup(client.CloseIdleConnections)
	return &portal{Rig: headtest.New(t, config), config: config, trust: trust, client: client}
}

func (p *portal) address() string {
	if p.url == "" {
		status, err := p.Root.StatusWithoutJobs(p.Context())
		headtest.Must(p, err)
		p.url = status.Web.URL
	}
	return p.url
}

// start starts a stopped server, on another port.
func (p *portal) start() {
	headtest.Must(p, p.Start(p.config))
	p.url = ""
}

func (p *portal) token(user, host string, asked api.NewToken) api.IssuedToken {
	p.Helper()
	token, err := p.As(user, host).CreateToken(p.Context(), asked)
	headtest.Must(p, err)
	return token
}

// goClient is the project's own client, on the web port.
func (p *portal) goClient(token api.IssuedToken) *api.Client {
	client, err := api.NewWebClient(p.address(), token.Secret, p.trust)
	headtest.Must(p, err)
	client.Patience = 0
	return client
}

// open takes a request such as "GET /v1/nodes", and headers as names and values.
func (p *portal) open(secret, request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(p.Context(), method, p.address()+path[1:], strings.NewReader(body))
	headtest.Must(p, err)
	if secret != "" {
		r.Header.Set("Authorization", "Bearer "+secret)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return p.client.Do(r)
}

func (p *portal) ask(secret, request, body string, headers ...string) (status int, answer string) {
	p.Helper()
	response, err := p.open(secret, request, body, headers...)
	headtest.Must(p, err)
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" { // it has no end
		return response.StatusCode, ""
	}
	text, err := io.ReadAll(response.Body)
	headtest.Must(p, err)
	return response.StatusCode, string(text)
}

func (p *portal) expect(status int, text, secret, request, body string, headers ...string) {
	p.Helper()
	got, answer := p.ask(secret, request, body, headers...)
	if got != status || !strings.Contains(answer, text) {
		p.Errorf("%s %s: got %d %.300s, want %d with %q", request, body, got, answer, status, text)
	}
}
