package pki

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

const (
	year = 365 * 24 * time.Hour
	// hostLifetime is long, so that a node can be off for a year and still rejoin.
	// Expiry is not what shuts a removed host out: the server forgets its key.
	hostLifetime      = 4 * year
	authorityLifetime = 100 * year
	// backdate lets a host whose clock is behind connect.
	backdate = 7 * 24 * time.Hour
)

// Authority is the cluster's CA in PEM, as the store keeps it.
type Authority struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// NewAuthority makes a CA.
func NewAuthority(now time.Time) (Authority, error) {
	text, err := newKey()
	if err != nil {
		return Authority{}, err
	}
	key, err := parseKey(text)
	if err != nil {
		return Authority{}, err
	}
	self := template("Torsion cluster CA", now, authorityLifetime)
	self.IsCA, self.BasicConstraintsValid, self.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	return Authority{string(encode("CERTIFICATE", der)), string(text)}, err
}

// Certify issues a host's certificate for a public key in DER. It cannot serve as a server's.
func (a Authority) Certify(host string, publicKey []byte, now time.Time) (api.Credentials, error) {
	t := template(host, now, hostLifetime)
	t.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	certificate, err := a.sign(t, publicKey)
	return api.Credentials{Certificate: string(certificate), Authority: a.Certificate}, err
}

// Due reports whether a host's certificate should be renewed.
func Due(c *x509.Certificate, now time.Time) bool { return c.NotAfter.Sub(now) < hostLifetime/2 }

// ServerConfig is how a server accepts moms. Its own key lives only in memory.
func (a Authority) ServerConfig(now time.Time) (*tls.Config, error) {
	text, err := newKey()
	if err != nil {
		return nil, err
	}
	key, err := parseKey(text)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	t := template(serverName, now, authorityLifetime)
	t.DNSNames, t.ExtKeyUsage = []string{serverName}, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	signed, err := a.sign(t, public)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(signed, text)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.Certificate))
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    roots,
	}, err
}

func (a Authority) sign(t *x509.Certificate, publicKey []byte) ([]byte, error) {
	public, err := x509.ParsePKIXPublicKey(publicKey)
	if err != nil {
		return nil, fmt.Errorf("read the public key: %w", err)
	}
	ca, err := tls.X509KeyPair([]byte(a.Certificate), []byte(a.Key))
	if err != nil {
		return nil, fmt.Errorf("read the cluster's CA: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, t, ca.Leaf, public, ca.PrivateKey)
	return encode("CERTIFICATE", der), err
}

func template(name string, now time.Time, lifetime time.Duration) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: now.Add(-backdate),
		NotAfter:  now.Add(lifetime),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}
