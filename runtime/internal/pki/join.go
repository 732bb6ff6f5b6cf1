package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// joinName is no host's, so a join secret can never speak as a mom.
const joinName = "join secret"

// NewJoinSecret makes a key and its certificate. That lasts as long as the CA: the server revokes it by forgetting the fingerprint.
func (a Authority) NewJoinSecret(now time.Time) (secret api.JoinFile, fingerprint string, err error) {
	text, err := newKey()
	if err != nil {
		return secret, "", err
	}
	key, err := parseKey(text)
	if err != nil {
		return secret, "", err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return secret, "", err
	}
	t := template(joinName, now, authorityLifetime)
	t.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	certificate, err := a.sign(t, public)
	secret.Key = string(text)
	secret.Credentials = api.Credentials{Certificate: string(certificate), Authority: a.Certificate}
	return secret, Fingerprint(public), err
}

// JoinConfig is how a bare node dials a server.
func JoinConfig(secret api.JoinFile) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair([]byte(secret.Certificate), []byte(secret.Key))
	if err != nil {
		return nil, fmt.Errorf("its key or certificate is damaged: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(secret.Authority)) {
		return nil, errors.New("it lacks the cluster's CA")
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, RootCAs: roots, ServerName: serverName}, nil
}
