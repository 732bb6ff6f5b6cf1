package remote

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const passphraseTries = 3

// signers lists the keys to offer. Named ones come before the rest of the agent's,
// because sshd allows few tries; those that need a passphrase come last.
// The second result is why some could not be used.
func (d *Dialer) signers(r route, held []ssh.Signer) ([]ssh.Signer, error) {
	var named, locked []ssh.Signer
	var unusable error
	for _, path := range r.identities {
		signer, err := d.identities.get(path, func() (ssh.Signer, error) { return d.readIdentity(path) })
		public := publicKey(path, path+".pub") // the private half may be in the agent alone
		if err == nil {
			public = signer.PublicKey()
		}
		if i := slices.IndexFunc(held, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), public) }); i >= 0 {
			signer, err = held[i], nil
			held = slices.Delete(held, i, i+1)
		}
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				unusable = errors.Join(unusable, fmt.Errorf("%s: %w", path, err))
			}
			continue
		}
		forms := append(certified(signer, append([]string{path + "-cert.pub"}, r.certificates...)), signer)
		if _, needsPassphrase := signer.(*lockedKey); needsPassphrase {
			locked = append(locked, forms...)
		} else {
			named = append(named, forms...)
		}
	}
	if r.identitiesOnly {
		held = nil
	}
	return slices.Concat(named, held, locked), unusable
}

// agentKeys is the keys of the agent at socket, which sign until release is called.
// Like ssh, it does without an agent that has gone.
func agentKeys(socket string) (keys []ssh.Signer, release func()) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, func() {}
	}
	keys, _ = agent.NewClient(conn).Signers()
	return keys, func() { conn.Close() }
}

func sameKey(a, b ssh.PublicKey) bool { return b != nil && bytes.Equal(a.Marshal(), b.Marshal()) }

// publicKey is the key in the first of the files that holds one, or nil.
func publicKey(paths ...string) ssh.PublicKey {
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if key, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
			return key
		}
	}
	return nil
}

func certified(signer ssh.Signer, paths []string) (signers []ssh.Signer) {
	for _, path := range paths {
		if certificate, ok := publicKey(path).(*ssh.Certificate); ok {
			if s, err := ssh.NewCertSigner(certificate, signer); err == nil {
				signers = append(signers, s)
			}
		}
	}
	return signers
}

func (d *Dialer) readIdentity(path string) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	var encrypted *ssh.PassphraseMissingError
	if !errors.As(err, &encrypted) {
		return signer, err
	}
	key := &lockedKey{encrypted.PublicKey, sync.OnceValues(func() (ssh.Signer, error) { return d.unlock(path, text) })}
	if key.public == nil { // the old PEM format hides it
		if key.public = publicKey(path + ".pub"); key.public == nil {
			return key.unlock()
		}
	}
	return key, nil
}

func (d *Dialer) unlock(path string, text []byte) (signer ssh.Signer, err error) {
	d.asking.Lock()
	defer d.asking.Unlock()
	for range passphraseTries {
		var passphrase string
		if passphrase, err = d.user.Secret("Passphrase for " + path + ": "); err != nil {
			return nil, fmt.Errorf("%s is encrypted and not in ssh-agent: %w", path, err)
		}
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
	}
	return nil, fmt.Errorf("wrong passphrase for %s", path)
}

// unlockError is a key that a host would take, and whose passphrase was not given.
type unlockError struct{ error }

// lockedKey asks for its passphrase only once a host has said that it would take the key.
type lockedKey struct {
	public ssh.PublicKey
	unlock func() (ssh.Signer, error)
}

func (k *lockedKey) PublicKey() ssh.PublicKey { return k.public }

func (k *lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k *lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := k.unlock()
	if err != nil {
		return nil, unlockError{err}
	}
	if s, ok := signer.(ssh.AlgorithmSigner); ok {
		return s.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}
