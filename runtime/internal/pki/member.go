package pki

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// MemberName is in the certificate of every member of the heads' etcd, so that none depends on an address.
const MemberName = "torsion-store"

// CertifyMember issues the certificate of a head's member of etcd, for a public key in DER. It lasts as long as the CA.
// The authority that comes with it is an intermediate one that signs nothing else, so no mom's certificate opens etcd.
func (a Authority) CertifyMember(host string, publicKey []byte, now time.Time) (api.Credentials, error) {
	members, err := a.ofMembers(now)
	if err != nil {
		return api.Credentials{}, err
	}
	t := template(host, now, authorityLifetime)
	t.DNSNames = []string{MemberName}
	t.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}
	certificate, err := members.sign(t, publicKey)
	return api.Credentials{Certificate: string(certificate), Authority: members.Certificate}, err
}

// ofMembers derives its key from the CA's, so that it is the same on every head and need not be stored.
func (a Authority) ofMembers(now time.Time) (Authority, error) {
	own, err := parseKey([]byte(a.Key))
	if err != nil {
		return Authority{}, fmt.Errorf("read the cluster's CA: %w", err)
	}
	seed, err := hkdf.Key(sha256.New, own.Seed(), nil, MemberName, ed25519.SeedSize)
	if err != nil {
		return Authority{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Authority{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return Authority{}, err
	}
	t := template("Torsion store CA", now, authorityLifetime)
	t.IsCA = true
	t.BasicConstraintsValid = true
	t.MaxPathLenZero = true
	t.KeyUsage = x509.KeyUsageCertSign
	certificate, err := a.sign(t, public)
	return Authority{Certificate: string(certificate), Key: string(encode("PRIVATE KEY", private))}, err
}

// Files are the paths of the credentials that PublicKey and Install keep in dir.
func Files(dir string) (key, certificate, authority string) {
	return filepath.Join(dir, keyFile), filepath.Join(dir, certificateFile), filepath.Join(dir, authorityFile)
}
