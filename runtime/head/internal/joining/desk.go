package joining

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// downloadTime is how long a node has to take a program, while a whole cluster may be doing the same.
const downloadTime = 10 * time.Minute

// Desk answers bare nodes, and root's calls about the secrets.
type Desk struct {
	Loop      *loop.Loop
	Store     store.Reader
	Authority pki.Authority
	Log       zerolog.Logger

	programs programs
}

// Serve answers one question. Each is checked by itself, so a revocation also stops a join that has begun.
func (d *Desk) Serve(certificate *x509.Certificate, ask link.Join, conn *link.Conn) {
	key := pki.Fingerprint(certificate.RawSubjectPublicKeyInfo)
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // a TCP address always parses
	answer, err := d.answer(key, ask, from.Addr())
	var program *os.File
	if err == nil && ask.Ask == link.AskProgram {
		program, err = d.programs.open(ask.Program)
	}
	if err != nil {
		d.Log.Warn().Err(err).Str("host", fmt.Sprintf("%.80s", ask.Name)).Stringer("from", from).Msg("join refused")
		answer = link.JoinAnswer{Refusal: codes.Answer(err)}
	}
	_ = link.Send(conn, answer) // a node that hears nothing asks again
	if program != nil {
		defer program.Close()
		_ = conn.SetDeadline(time.Now().Add(downloadTime)) // fails only if closed, as does the write
		_, _ = io.Copy(conn, program)                      // the node checks the digest
	}
}

func (d *Desk) answer(key string, ask link.Join, from netip.Addr) (answer link.JoinAnswer, err error) {
	if err := d.checkSecret(key); err != nil {
		return answer, err
	}
	view := d.Loop.View()
	h, err := findHost(view, ask.Name)
	if err != nil {
		return answer, err
	}
	if err := mayJoin(view, h); err != nil {
		return answer, err
	}
	if err := checkAddress(h, from); err != nil {
		return answer, err
	}
	answer = link.JoinAnswer{Name: h.Name, Key: h.Key, Connected: h.Connected}
	if ask.Ask == link.AskStanding {
		return answer, nil
	}
	if err := checkAbsent(h); err != nil {
		return answer, err
	}
	switch ask.Ask {
	case link.AskProgram:
	case link.AskRelease:
		answer.Version = release.Version
		answer.Arch = runtime.GOARCH
		answer.Digests, err = d.programs.digests()
	case link.AskSettings:
		answer.Settings = settingsFor(view, h)
		answer.Secrets, err = readSecrets(view.MomOn(h.Name))
	case link.AskEnrol:
		entry := api.AuditEntry{Action: api.AuditJoin, Targets: []string{h.Name}, Detail: fmt.Sprintf("from %s, with the join secret %s", from.Unmap(), key[:idLength])}
		answer.Credentials, err = d.enrol(h.Name, pki.Decode(ask.PublicKey), entry)
	default:
		err = refusal.Errorf(refusal.InvalidRequest, "this server does not know the question %.40q", ask.Ask)
	}
	return answer, err
}

func (d *Desk) enrol(name string, key []byte, entry api.AuditEntry) (*api.Credentials, error) {
	credentials, err := d.Authority.Certify(name, key, time.Now())
	if err != nil {
		return nil, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	err = d.Loop.Do(func(m *state.State) error {
		// The node may have connected, or left the files, since the view was taken.
		h, err := findHost(&m.View, name)
		if err != nil {
			return err
		}
		if err := mayJoin(&m.View, h); err != nil {
			return err
		}
		if err := checkAbsent(h); err != nil {
			return err
		}
		m.Audit(access.Caller{Host: name}, entry)
		return m.Enrol(name, pki.Fingerprint(key))
	})
	return &credentials, err
}

// settingsFor leaves out all else, since other nodes' hooks are none of this one's business.
func settingsFor(v *state.View, h *state.Host) *spec.Spec {
	all := v.Settings.Spec
	settings := &spec.Spec{
		Server: spec.Server{
			Name: all.Server.Name, Hosts: all.Server.Hosts, Address: all.Server.Address, Port: all.Server.Port,
			SlurmCommands: all.Server.SlurmCommands,
		},
		SSH:   spec.SSH{User: all.SSH.User},
		Mom:   spec.Mom{Login: all.Mom.Login, LoginGroups: all.Mom.LoginGroups},
		Nodes: map[string]spec.Node{h.Name: {}},
	}
	for _, name := range all.Server.Hosts {
		if head := v.Host(name); head != nil && head.Node != nil && head.Draining == nil {
			settings.Nodes[name] = spec.Node{Address: head.Node.Address}
		}
	}
	return settings
}

func readSecrets(mom spec.Mom) (map[string][]byte, error) {
	secrets := map[string][]byte{}
	for _, file := range mom.SecretFiles() {
		content, err := os.ReadFile(filepath.Join(spec.SecretsDir, spec.SecretName(file)))
		if err != nil {
			return nil, refusal.Errorf(refusal.BadState, "the head lacks the secretFile %s, which torsion apply installs: %v", file, err)
		}
		secrets[file] = content
	}
	return secrets, nil
}
