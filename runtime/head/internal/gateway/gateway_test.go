package gateway_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func TestOnlyEnrolledHostsConnect(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	session := link.Greeting{Version: link.Version, Session: true}
	replaced := r.Enrol("n1")
	bare, foreign := r.Enrol("n1").Clone(), r.Key("n1").Clone()
	bare.Certificates, foreign.Certificates = nil, headtest.New(t, headtest.Spec()).Key("n1").Certificates
	for name, config := range map[string]*tls.Config{"no certificate": bare, "another cluster's": foreign, "a replaced key": replaced} {
		if _, err := r.Greet(config, session); err == nil {
			t.Errorf("%s got a session", name)
		}
	}
	relay, err := r.Dial(replaced, link.Greeting{Version: link.Version, Relay: &account.User{Name: "alice"}})
	headtest.Must(t, err)
	fmt.Fprint(relay, "GET /v1/nodes HTTP/1.0\r\n\r\n")
	if answer, _ := io.ReadAll(relay); !strings.Contains(string(answer), "403") {
		t.Errorf("a replaced key relayed a call: %s", answer)
	}
	session.Version = link.Version + 1
	if _, err := r.Greet(r.Key("n1"), session); err == nil || !strings.Contains(err.Error(), "version 2, and the server version 1") {
		t.Errorf("a newer protocol gave %v", err)
	}
}
