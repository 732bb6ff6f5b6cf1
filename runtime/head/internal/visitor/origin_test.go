package visitor

import (
	"bufio"
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	near = "127.0.0.1:40000"
	far  = "192.0.2.7:40000"
)

func parse(peer, text string) (*http.Request, error) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET / " + text + "\n\n")))
	if err == nil {
		r.RemoteAddr = peer
	}
	return r, err
}

func (o Origin) describe() string {
	var words []string
	for i, holds := range []bool{o.OnLoopback, o.HTTPS, o.Secure} {
		if holds {
			words = append(words, []string{"loopback", "https", "secure"}[i])
		}
	}
	return strings.Join(words, " ")
}

func TestOrigins(t *testing.T) {
	const local = "HTTP/1.1\nHost: localhost:9000\n"
	proxied := spec.Web{Listen: "127.0.0.1:8080", URL: "https://hpc.example.org/lab/"}
	named := spec.Web{Listen: ":8080", URL: "https://hpc.example.org:8080/", TLS: &spec.WebTLS{}}
	for name, c := range map[string]struct {
		peer, request string
		tls           bool
		settings      spec.Web
		want          string
	}{
		"a tunnel":                      {peer: near, request: local, want: "loopback secure"},
		"IPv6":                          {peer: "[::1]:40000", request: "HTTP/1.1\nHost: [::1]", want: "loopback secure"},
		"the listener's own name":       {peer: near, request: "HTTP/1.1\nHost: HEAD:8080", want: "loopback secure"},
		"that name at another port":     {peer: near, request: "HTTP/1.1\nHost: head"},
		"a foreign name for loopback":   {peer: near, request: "HTTP/1.1\nHost: rebound.example:8080"},
		"a name that begins like it":    {peer: near, request: "HTTP/1.1\nHost: 127.0.0.1.example:8080"},
		"another host":                  {peer: far, request: local},
		"another host over TLS":         {peer: far, request: local, tls: true, want: "https secure"},
		"another host's headers":        {peer: far, request: local + "X-Forwarded-For: 127.0.0.1\nX-Forwarded-Proto: https", settings: proxied},
		"a proxy for another host":      {peer: near, request: local + "X-Forwarded-For: 192.0.2.7"},
		"a proxy that appends":          {peer: near, request: local + "X-Forwarded-For: 127.0.0.1, 192.0.2.7"},
		"a proxy that adds a line":      {peer: near, request: local + "X-Forwarded-For: 127.0.0.1\nX-Forwarded-For: 192.0.2.7"},
		"a proxy with X-Real-IP":        {peer: near, request: local + "X-Forwarded-For: 127.0.0.1\nX-Real-IP: 192.0.2.7"},
		"a proxy with HTTPS":            {peer: near, request: local + "X-Forwarded-For: 192.0.2.7\nX-Forwarded-Proto: https", want: "https secure"},
		"a plain proxy to a TLS port":   {peer: near, request: local + "X-Forwarded-For: 192.0.2.7\nX-Forwarded-Proto: http", tls: true},
		"Forwarded":                     {peer: near, request: local + `Forwarded: For="[2001:db8::1]:4711"; proto=https`, want: "https secure"},
		"Forwarded for a hidden client": {peer: near, request: local + "Forwarded: for=_hidden"},
		"a proxy that names no client":  {peer: near, request: local + "Via: 1.1 proxy"},
		"a bare nginx":                  {peer: near, request: "HTTP/1.0\nHost: 127.0.0.1:8080\nConnection: close"},
		"a browser's claim through it":  {peer: near, request: "HTTP/1.0\nHost: 127.0.0.1:8080\nConnection: close\nX-Real-IP: ::1", want: "secure"},
		"a proxy for this host":         {peer: near, request: local + "X-Forwarded-For: ::1", want: "loopback secure"},
		"a proxy under a foreign name":  {peer: near, request: local + "X-Forwarded-For: ::1\nX-Forwarded-Host: rebound.example"},
		"a silent proxy of web.url":     {peer: near, request: local, settings: proxied, want: "https secure"},
		"its plain port":                {peer: near, request: local + "X-Forwarded-For: 192.0.2.7\nX-Forwarded-Proto: http", settings: proxied},
		"a web.url that is no proxy's":  {peer: near, request: local, tls: true, settings: named, want: "loopback https secure"},
	} {
		r, err := parse(c.peer, c.request)
		if err != nil {
			t.Fatal(name, err)
		}
		if c.tls {
			r.TLS = &tls.ConnectionState{}
		}
		if got := OriginOf(r, c.settings, "head:8080").describe(); got != c.want {
			t.Errorf("%s is %q, want %q", name, got, c.want)
		}
	}
}

func TestAClientIsAnAddressOrASubnet(t *testing.T) {
	for text, want := range map[string]string{"192.0.2.7:80": "192.0.2.7/32", "::ffff:192.0.2.7": "192.0.2.7/32", "[2001:db8::1]:80": "2001:db8::/64"} {
		if got := NetworkOf(text).String(); got != want {
			t.Errorf("%s is in %s, want %s", text, got, want)
		}
	}
}

// The browser writes the first headers, and the proxy adds the last.
func FuzzNoHeaderBringsAnotherHostNear(f *testing.F) {
	f.Add(`Forwarded: for="127.0.0.1";host=localhost;proto=https, for=`)
	f.Add("X-Forwarded-For: ::1,\nX-Real-IP: localhost")
	f.Fuzz(func(t *testing.T, headers string) {
		r, err := parse(far, "HTTP/1.1\nHost: localhost\n"+headers)
		if err != nil {
			return
		}
		if o := OriginOf(r, spec.Web{}, "head:8080"); o.OnLoopback || o.Secure {
			t.Errorf("directly, it is %q", o.describe())
		}
		r.RemoteAddr = near
		r.Header.Add("X-Forwarded-For", "192.0.2.7")
		if o := OriginOf(r, spec.Web{}, "head:8080"); o.OnLoopback || o.Network != NetworkOf(far) {
			t.Errorf("through a proxy, it is %q from %s", o.describe(), o.Network)
		}
	})
}
