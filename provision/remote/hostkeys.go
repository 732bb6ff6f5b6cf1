package remote

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// anyAddress stands in for the peer's address, which a proxy hides. Keys are looked up by name.
var anyAddress = &net.TCPAddr{IP: net.IPv4zero}

func (r route) keyName() string {
	if r.keyAlias != "" {
		return net.JoinHostPort(r.keyAlias, "22")
	}
	return r.address()
}

// knownKeys is the check against the route's known_hosts files, which are read once.
func (d *Dialer) knownKeys(r route) (ssh.HostKeyCallback, error) {
	return d.known.get(strings.Join(r.knownHosts, "\n"), func() (ssh.HostKeyCallback, error) {
		return knownhosts.New(slices.DeleteFunc(slices.Clone(r.knownHosts), func(file string) bool {
			_, err := os.Stat(file)
			return errors.Is(err, os.ErrNotExist)
		})...)
	})
}

// namesForAuthority adds the name without its port, since ssh takes a line such as "@cert-authority *" for any port.
func (r route) namesForAuthority() []string {
	return slices.Compact([]string{r.keyName(), net.JoinHostPort(cmp.Or(r.keyAlias, r.host), "22")})
}

// onFile is the lines that match a name: the host's own keys, and the authorities that may certify it.
func onFile(check ssh.HostKeyCallback, name string) (keys, authorities []knownhosts.KnownKey) {
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	mismatch, ok := errors.AsType[*knownhosts.KeyError](check(name, anyAddress, nobody))
	if !ok {
		return nil, nil
	}
	for _, known := range mismatch.Want {
		if isAuthority(known) {
			authorities = append(authorities, known)
		} else {
			keys = append(keys, known)
		}
	}
	return keys, authorities
}

// keyAlgorithms puts the kinds of key that are on file first. A host has several
// keys, and one of another kind would look like a changed one.
func keyAlgorithms(check ssh.HostKeyCallback, r route) []string {
	const certificateSuffix = "-cert-v01@openssh.com"
	var known, plain []string
	keys, _ := onFile(check, r.keyName())
	for _, key := range keys {
		if key.Key.Type() == ssh.KeyAlgoRSA {
			known = append(known, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			known = append(known, key.Key.Type())
		}
	}
	plain = append(plain, ssh.KeyAlgoED25519)
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		if !strings.HasSuffix(algorithm, certificateSuffix) {
			plain = append(plain, algorithm)
		}
	}
	hasAuthority := slices.ContainsFunc(r.namesForAuthority(), func(name string) bool {
		_, authorities := onFile(check, name)
		return authorities != nil
	})
	certified := func(algorithms []string) (names []string) {
		for _, algorithm := range algorithms {
			if hasAuthority {
				names = append(names, algorithm+certificateSuffix)
			}
		}
		return names
	}
	return slices.Concat(certified(known), known, certified(plain), plain)
}

func isAuthority(known knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(known.Filename) // just read by knownhosts, which does not pass the marker on
	lines := strings.Split(string(text), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

// verify accepts a key that is on file, and an unknown one only on the user's say-so.
func (d *Dialer) verify(check ssh.HostKeyCallback, r route, key ssh.PublicKey) error {
	if certificate, ok := key.(*ssh.Certificate); ok {
		for _, name := range r.namesForAuthority() {
			if check(name, anyAddress, certificate) == nil {
				return nil
			}
		}
		if revoked, ok := errors.AsType[*knownhosts.RevokedError](check(r.keyName(), anyAddress, certificate.SignatureKey)); ok {
			return fmt.Errorf("the authority that certified %s is revoked at %s:%d", r.host, revoked.Revoked.Filename, revoked.Revoked.Line)
		}
		key = certificate.Key // as in ssh, a certificate that proves nothing is a plain key
	}
	err := check(r.keyName(), anyAddress, key)
	var mismatch *knownhosts.KeyError
	if !errors.As(err, &mismatch) {
		return err
	}
	fingerprint := key.Type() + " " + ssh.FingerprintSHA256(key)
	if keys, _ := onFile(check, r.keyName()); len(keys) > 0 {
		return fmt.Errorf("the host key has changed: %s offers %s, not the key at %s:%d; if the host was reinstalled, delete that line",
			r.host, fingerprint, keys[0].Filename, keys[0].Line)
	}
	d.asking.Lock()
	defer d.asking.Unlock()
	line := knownhosts.Line([]string{r.keyName()}, key)
	if earlier, ok := d.accepted[r.keyName()]; ok { // check was made before it was added
		if earlier != line {
			return fmt.Errorf("the host key has changed since it was accepted: %s offers %s", r.host, fingerprint)
		}
		return nil
	}
	if !r.acceptNew && !d.user.Trust(r.host, fingerprint) {
		return fmt.Errorf("unknown host key %s of %s: add it to %s, or pass --accept-new-host-keys", fingerprint, r.host, cmp.Or(r.newKeys, "a known_hosts file"))
	}
	if err := appendLine(cmp.Or(r.newKeys, os.DevNull), line); err != nil {
		return fmt.Errorf("record the host key: %w", err)
	}
	d.accepted[r.keyName()] = line
	return nil
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, line)
	return errors.Join(err, f.Close())
}
