// Package pki is the cluster's certificate authority and each host's credentials.
package pki

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// serverName is in every server's certificate, so that a mom needs no DNS to trust one.
const serverName = "torsion-server"

const (
	keyFile         = "host.key"
	certificateFile = "host.crt"
	authorityFile   = "ca.crt"
)

// PublicKey is the PEM of the host's key in dir, which is made if there is none.
func PublicKey(dir string) (string, error) {
	path := filepath.Join(dir, keyFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if text, err = newKey(); err == nil {
			err = errors.Join(os.MkdirAll(dir, 0o755), durable.WriteFile(path, text, 0o600))
		}
	}
	if err != nil {
		return "", err
	}
	key, err := parseKey(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	return string(encode("PUBLIC KEY", der)), err
}

// Fingerprint identifies a public key, given as DER.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return hex.EncodeToString(sum[:])
}

// Install puts credentials beside the key in dir.
func Install(dir string, c api.Credentials) error {
	return errors.Join(
		durable.WriteFile(filepath.Join(dir, authorityFile), []byte(c.Authority), 0o644),
		durable.WriteFile(filepath.Join(dir, certificateFile), []byte(c.Certificate), 0o644))
}

// ClientConfig is how the mom whose credentials are in dir dials a server.
func ClientConfig(dir string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, certificateFile), filepath.Join(dir, keyFile))
	if err != nil {
		return nil, fmt.Errorf("read this host's certificate: %w", err)
	}
	authority, err := os.ReadFile(filepath.Join(dir, authorityFile))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s holds no certificate", filepath.Join(dir, authorityFile))
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{certificate},
		RootCAs:      roots,
		ServerName:   serverName,
		// Each relayed command is a connection; resuming spares it the signatures.
		ClientSessionCache: tls.NewLRUClientSessionCache(4),
	}, nil
}

func newKey() ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return encode("PRIVATE KEY", der), err
}

func parseKey(text []byte) (ed25519.PrivateKey, error) {
	parsed, err := x509.ParsePKCS8PrivateKey(Decode(string(text)))
	key, ok := parsed.(ed25519.PrivateKey)
	if err != nil || !ok {
		return nil, errors.New("not an Ed25519 private key")
	}
	return key, nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// Decode is the DER inside PEM text, or nil.
func Decode(text string) []byte {
	if block, _ := pem.Decode([]byte(text)); block != nil {
		return block.Bytes
	}
	return nil
}
