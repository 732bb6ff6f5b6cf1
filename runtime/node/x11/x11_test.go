package x11

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var realCookie = []byte("the real cookie!")

// forward joins a proxy to a server that echoes for those who have the real cookie.
func forward(t *testing.T) *Proxy {
	server, err := Listen() // only for its port
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	go func() {
		for {
			conn, err := server.listener.Accept()
			if err != nil {
				return
			}
			go echo(conn)
		}
	}()
	host, _ := os.Hostname()
	other := entry{familyLocal, host, "0", cookieProtocol, "another display's"}
	own := entry{familyLocal, host, strconv.Itoa(server.number), cookieProtocol, string(realCookie)}
	d := Display{host: "127.0.0.1", number: server.number, authority: filepath.Join(t.TempDir(), "Xauthority")}
	if err := os.WriteFile(d.authority, append(other.encode(), own.encode()...), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	node, user := net.Pipe()
	go p.Serve(node, node)
	go d.Serve(user, user)
	return p
}

func echo(conn net.Conn) {
	defer conn.Close()
	request, err := readSetup(conn)
	if err == nil && bytes.Equal(request.cookie, realCookie) {
		_, _ = io.Copy(conn, conn)
	}
}

func call(t *testing.T, p *Proxy, order byte, cookie, data []byte) net.Conn {
	conn, err := net.Dial("tcp", p.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() { _, _ = conn.Write(append(setup{greeting: [6]byte{order}}.with(cookie), data...)) }()
	return conn
}

func TestClientsWithTheJobsCookieReachTheDisplay(t *testing.T) {
	p := forward(t)
	cookie := findCookie(p.Authority(), familyLocal, "any node", p.number)
	call(t, p, 'l', cookie, make([]byte, 32<<20)) // one that never reads must hold up no other
	for _, order := range []byte("lB") {
		sent := make([]byte, 2<<20)
		_, _ = rand.Read(sent)
		got := make([]byte, len(sent))
		_, err := io.ReadFull(call(t, p, order, cookie, sent), got)
		if err != nil || !bytes.Equal(got, sent) {
			t.Errorf("byte order %c: the echo differs, %v", order, err)
		}
	}
}

func TestOtherClientsAreRefused(t *testing.T) {
	p := forward(t)
	for _, cookie := range [][]byte{nil, realCookie, p.cookie[:8]} {
		answer, _ := io.ReadAll(call(t, p, 'l', cookie, nil))
		if !strings.Contains(string(answer), "needs the cookie") {
			t.Errorf("cookie %q is answered with %q", cookie, answer)
		}
	}
}

func TestParseDisplay(t *testing.T) {
	for name, want := range map[string]Display{
		":0": {}, "unix:1.0": {number: 1}, "localhost:10.0": {host: "localhost", number: 10},
		"[::1]:2": {host: "::1", number: 2}, "desk/unix:3": {number: 3},
	} {
		if got, err := parseDisplay(name); err != nil || got != want {
			t.Errorf("%s is %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{"0", "desk", ":", ":-1", ":99999"} {
		if _, err := parseDisplay(name); err == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(setup{greeting: [6]byte{'B'}}.with(realCookie))
	f.Add(entry{familyAny, "host", "1", cookieProtocol, "cookie"}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		var again []byte
		for _, e := range parseAuthority(data) {
			again = append(again, e.encode()...)
		}
		if !bytes.HasPrefix(data, again) {
			t.Errorf("the entries of %q are written as %q", data, again)
		}
		request, err := readSetup(bytes.NewReader(data))
		if err != nil {
			return
		}
		passed, err := readSetup(bytes.NewReader(request.with(realCookie)))
		if err != nil || passed.greeting != request.greeting || !bytes.Equal(passed.cookie, realCookie) {
			t.Errorf("%q is passed on as %+v, %v", data, passed, err)
		}
	})
}
