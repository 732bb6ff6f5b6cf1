package nss

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

func listen(t *testing.T) (port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

func connects(t *testing.T, address string) {
	t.Helper()
	conn, err := Dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func TestEachAddressOfANameInADirectoryIsTried(t *testing.T) {
	dir := t.TempDir()
	const getent = `#!/bin/sh
[ "$*" = "ahosts -- head.invalid" ] || exit 2
printf '%s\n' '::1             STREAM head.invalid' '::1             DGRAM  ' '127.0.0.1       STREAM ' '127.0.0.1       RAW    '
`
	if err := os.WriteFile(filepath.Join(dir, "getent"), []byte(getent), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	connects(t, "head.invalid:"+listen(t))
}

func TestNamesResolveWithAndWithoutGetent(t *testing.T) {
	port := listen(t)
	connects(t, "localhost:"+port)
	t.Setenv("PATH", t.TempDir())
	connects(t, "localhost:"+port)
}
