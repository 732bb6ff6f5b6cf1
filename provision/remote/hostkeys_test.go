package remote

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func newKey(t *testing.T) (key ssh.Signer, line string) {
	_, private, _ := ed25519.GenerateKey(nil)
	key, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return key, string(ssh.MarshalAuthorizedKey(key.PublicKey()))
}

func certify(t *testing.T, key, authority ssh.Signer) ssh.Signer {
	certificate := &ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"n1"}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.NewCertSigner(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

type wary struct{}

func (wary) Trust(string, string) bool     { return false }
func (wary) Secret(string) (string, error) { return "", errors.New("no secrets") }

// logIn tries a server on loopback as if it were n1, at port 2222.
func logIn(t *testing.T, server *ssh.ServerConfig, knownHosts string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _, _, _ = ssh.NewServerConn(conn, server)
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	file := filepath.Join(t.TempDir(), "known")
	if err := os.WriteFile(file, []byte(knownHosts), 0o600); err != nil {
		t.Fatal(err)
	}
	r := route{host: "n1", port: "2222", user: "me", knownHosts: []string{file}, timeout: time.Minute}
	_, err = (&Dialer{user: wary{}}).login(t.Context(), r, conn)
	return err
}

func TestHostKeysBesideAnAuthority(t *testing.T) {
	host, hostLine := newKey(t)
	authority, authorityLine := newKey(t)
	other, otherLine := newKey(t)
	anyHost := "@cert-authority * " + authorityLine + "@cert-authority [*]:2222 " + authorityLine
	for name, test := range map[string]struct {
		certifier   ssh.Signer
		known, want string
	}{
		"a new host":                   {nil, anyHost, "unknown host key"},
		"a known host":                 {nil, anyHost + "[n1]:2222 " + hostLine, "<nil>"},
		"a changed key":                {nil, anyHost + "[n1]:2222 " + otherLine, "known:3"},
		"a certified host":             {authority, "@cert-authority * " + authorityLine, "<nil>"},
		"a revoked authority":          {authority, anyHost + "@revoked * " + authorityLine, "revoked"},
		"a revoked host":               {authority, anyHost + "@revoked * " + hostLine, "revoked"},
		"another authority's new host": {other, anyHost, "unknown host key"},
		"another's known host":         {other, anyHost + "[n1]:2222 " + hostLine, "<nil>"},
	} {
		server := &ssh.ServerConfig{NoClientAuth: true}
		server.AddHostKey(host)
		if test.certifier != nil {
			server.AddHostKey(certify(t, host, test.certifier))
		}
		got := "<nil>"
		if err := logIn(t, server, test.known); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestARefusedLoginNamesTheSettings(t *testing.T) {
	host, line := newKey(t)
	server := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, errors.New("no") }}
	server.AddHostKey(host)
	if err := logIn(t, server, "[n1]:2222 "+line); err == nil || !strings.Contains(err.Error(), "me@n1 takes none of the 0 keys") {
		t.Error(err)
	}
}
