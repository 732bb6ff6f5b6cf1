package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAuthority(t *testing.T) Authority {
	a, err := NewAuthority(time.Now())
	must(t, err)
	return a
}

func serverOf(t *testing.T, a Authority) *tls.Config {
	config, err := a.ServerConfig(time.Now())
	must(t, err)
	return config
}

// enrol certifies the key in dir as of the given time, and returns how that host connects.
func enrol(t *testing.T, a Authority, dir, host string, when time.Time) *tls.Config {
	key, err := PublicKey(dir)
	must(t, err)
	credentials, err := a.Certify(host, Decode(key), when)
	must(t, err)
	must(t, Install(dir, credentials))
	config, err := ClientConfig(dir)
	must(t, err)
	return config
}

// connect returns the certificate that the server saw, and why either side refused the other.
func connect(t *testing.T, client, server *tls.Config) (seen *x509.Certificate, clientErr, serverErr error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	dialled := make(chan error, 1)
	go func() {
		conn, err := tls.Dial("tcp", l.Addr().String(), client)
		if err == nil {
			_, _ = io.Copy(io.Discard, conn) // until the server has made up its mind
			conn.Close()
		}
		dialled <- err
	}()
	raw, err := l.Accept()
	must(t, err)
	conn := tls.Server(raw, server)
	serverErr = conn.Handshake()
	if serverErr == nil {
		seen = conn.ConnectionState().PeerCertificates[0]
	}
	conn.Close()
	return seen, <-dialled, serverErr
}

func TestAServerKnowsAnEnrolledHostByNameAndKey(t *testing.T) {
	a, dir := newAuthority(t), t.TempDir()
	client := enrol(t, a, dir, "n1", time.Now())
	key, err := PublicKey(dir)
	must(t, err)
	for range 2 { // a restarted server has another key of its own
		seen, clientErr, serverErr := connect(t, client, serverOf(t, a))
		must(t, errors.Join(clientErr, serverErr))
		if seen.Subject.CommonName != "n1" || Fingerprint(seen.RawSubjectPublicKeyInfo) != Fingerprint(Decode(key)) {
			t.Fatalf("the server sees %s, with key %s", seen.Subject, Fingerprint(seen.RawSubjectPublicKeyInfo))
		}
	}
}

func TestWhichHostsAServerAccepts(t *testing.T) {
	a, now := newAuthority(t), time.Now()
	issued := func(when time.Time) []tls.Certificate { return enrol(t, a, t.TempDir(), "n1", when).Certificates }
	for name, c := range map[string]struct {
		certificates []tls.Certificate
		accepted     bool
	}{
		"off for a year after its renewal was due": {issued(now.Add(-hostLifetime/2 - year)), true},
		"certified by a clock six days ahead":      {issued(now.Add(6 * 24 * time.Hour)), true},
		"expired":                                  {issued(now.Add(-hostLifetime - time.Hour)), false},
		"without a certificate":                    {nil, false},
		"of another cluster":                       {enrol(t, newAuthority(t), t.TempDir(), "n1", now).Certificates, false},
		"with a server's certificate":              {serverOf(t, a).Certificates, false},
	} {
		client := enrol(t, a, t.TempDir(), "n1", now)
		client.Certificates = c.certificates
		_, _, err := connect(t, client, serverOf(t, a))
		if (err == nil) != c.accepted {
			t.Errorf("a host %s: %v", name, err)
		}
	}
}

func TestAHostTrustsOnlyItsOwnServers(t *testing.T) {
	a := newAuthority(t)
	client := enrol(t, a, t.TempDir(), "n1", time.Now())
	host := serverOf(t, a)
	host.Certificates = enrol(t, a, t.TempDir(), serverName, time.Now()).Certificates
	for name, server := range map[string]*tls.Config{"another cluster's server": serverOf(t, newAuthority(t)), "a host with the servers' name": host} {
		_, err, _ := connect(t, client, server)
		if !errors.As(err, new(*tls.CertificateVerificationError)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRenewalIsDueAtHalfLifeAndKeepsTheKey(t *testing.T) {
	a, dir, now := newAuthority(t), t.TempDir(), time.Now()
	first := enrol(t, a, dir, "n1", now).Certificates[0].Leaf
	later := now.Add(hostLifetime/2 + time.Hour)
	if Due(first, later.Add(-2*time.Hour)) || !Due(first, later) {
		t.Error("the certificate does not fall due half way through its life")
	}
	renewed := enrol(t, a, dir, "n1", later).Certificates[0].Leaf
	if Due(renewed, later) || Fingerprint(renewed.RawSubjectPublicKeyInfo) != Fingerprint(first.RawSubjectPublicKeyInfo) {
		t.Error("the renewed certificate is due, or is for another key")
	}
}

func TestAKeyIsPrivateAndNeverReplaced(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, keyFile)
	_, err := PublicKey(dir)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the key has mode %v", info.Mode())
	}
	must(t, os.WriteFile(path, []byte("damaged"), 0o600))
	if _, err := PublicKey(dir); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a damaged key gives %v", err)
	}
	if left, _ := os.ReadFile(path); string(left) != "damaged" {
		t.Error("a damaged key was replaced")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	a, dir := newAuthority(t), t.TempDir()
	for _, key := range [][]byte{Decode("not PEM"), Decode(a.Certificate)} {
		if _, err := a.Certify("n1", key, time.Now()); err == nil {
			t.Errorf("%.10x was certified as a key", key)
		}
	}
	if _, err := ClientConfig(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a host that is not enrolled gives %v", err)
	}
	enrol(t, a, dir, "n1", time.Now())
	path := filepath.Join(dir, authorityFile)
	must(t, os.WriteFile(path, nil, 0o644))
	if _, err := ClientConfig(dir); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("an empty file of the CA gives %v", err)
	}
}
