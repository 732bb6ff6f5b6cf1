package httpapi

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestALinkLeadsToWhereItIsTaken(t *testing.T) {
	for _, c := range []struct {
		status           *api.WebStatus
		listen           string
		address, warning string
	}{
		{nil, "", "", "web.listen is not set"},
		{&api.WebStatus{Error: "address in use"}, ":80", "", "address in use"},
		{&api.WebStatus{URL: "https://head:8443/"}, ":8443", "https://head:8443/", ""},
		{&api.WebStatus{URL: "http://[::1]:8080/"}, "[::1]:8080", "http://[::1]:8080/", ""},
		{&api.WebStatus{URL: "http://head:8080/"}, ":8080", "http://127.0.0.1:8080/", "ssh -L 8080:127.0.0.1:8080 head"},
		{&api.WebStatus{URL: "http://192.0.2.1:8080/"}, "192.0.2.1:8080", "http://192.0.2.1:8080/", "can set web.tls"},
	} {
		address, warning := webAddress(c.status, spec.Web{Listen: c.listen})
		if address != c.address || !strings.Contains(warning, c.warning) || c.warning == "" && warning != "" {
			t.Errorf("%q: got %q, %q", c.listen, address, warning)
		}
	}
}
