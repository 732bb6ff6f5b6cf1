package provision

import (
	"path"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Etcd is a server's way to etcd, with the contents of the files that the configuration names.
type Etcd struct {
	spec.Etcd
	CA, Certificate, Key []byte
}

// secret is a file for etcd on a server host. It is named for its content, so
// that new content means a new unit, and the unit before still finds the old.
type secret struct {
	flag    string
	content []byte
}

func (s secret) path() string { return path.Join(etcdDir, digest(s.content)[:12]+".pem") }

func (e *Etcd) secrets() (secrets []secret) {
	if e == nil {
		return nil
	}
	for _, s := range []secret{{"--etcd-ca", e.CA}, {"--etcd-cert", e.Certificate}, {"--etcd-key", e.Key}} {
		if s.content != nil {
			secrets = append(secrets, s)
		}
	}
	return secrets
}

func (e *Etcd) flags() (flags []string) {
	if e == nil {
		return nil
	}
	for _, endpoint := range e.Endpoints {
		flags = append(flags, "--etcd", endpoint)
	}
	flags = append(flags, "--etcd-prefix", e.Prefix)
	for _, s := range e.secrets() {
		flags = append(flags, s.flag, s.path())
	}
	return flags
}

func (f files) writeSecrets(e *Etcd) error {
	for _, s := range e.secrets() {
		// The folder is closed first, because SFTP makes a file with root's umask.
		err := f.makeDir(etcdDir)
		if err == nil {
			err = f.Chmod(etcdDir, 0o700)
		}
		if err == nil {
			err = f.writeDraft(s.path(), s.content, 0o600)
		}
		if err == nil {
			err = f.publish(s.path())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
