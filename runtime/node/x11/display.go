package x11

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/yamux"
)

// Display is the user's own X server.
type Display struct {
	host   string // empty for a unix socket
	number int
	// authority is the file that has its cookie.
	authority string
}

// FromEnvironment is the display that DISPLAY and XAUTHORITY describe.
func FromEnvironment() (Display, error) {
	name := os.Getenv("DISPLAY")
	if name == "" {
		return Display{}, errors.New("DISPLAY not set: -X needs a display, such as that of ssh -X")
	}
	d, err := parseDisplay(name)
	d.authority = cmp.Or(os.Getenv("XAUTHORITY"), filepath.Join(os.Getenv("HOME"), ".Xauthority"))
	return d, err
}

// parseDisplay reads [HOST]:NUMBER[.SCREEN].
func parseDisplay(name string) (Display, error) {
	colon := strings.LastIndexByte(name, ':')
	digits, _, _ := strings.Cut(name[colon+1:], ".")
	number, err := strconv.ParseUint(digits, 10, 15)
	if colon < 0 || err != nil {
		return Display{}, fmt.Errorf("DISPLAY is %.80q, which is not HOST:NUMBER", name)
	}
	host := strings.Trim(name[:colon], "[]")
	if host == "unix" || strings.HasSuffix(host, "/unix") {
		host = ""
	}
	return Display{host: host, number: int(number)}, nil
}

// Check says why the display cannot be reached.
func (d Display) Check() error {
	conn, err := d.dial()
	if err != nil {
		return fmt.Errorf("cannot open the display %s:%d: %w", d.host, d.number, err)
	}
	return conn.Close()
}

func (d Display) dial() (net.Conn, error) {
	if d.host != "" {
		return net.DialTimeout("tcp", net.JoinHostPort(d.host, strconv.Itoa(firstPort+d.number)), setupWait)
	}
	path := "/tmp/.X11-unix/X" + strconv.Itoa(d.number)
	conn, err := net.Dial("unix", path)
	if err != nil {
		return net.Dial("unix", "@"+path)
	}
	return conn, nil
}

// cookie is that for the server at the other end of conn, or nil: a server may admit the user without one.
func (d Display) cookie(conn net.Conn) []byte {
	file, _ := os.ReadFile(d.authority)
	peer, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	switch {
	case !isTCP || peer.IP.IsLoopback():
		host, _ := os.Hostname()
		return findCookie(file, familyLocal, host, d.number)
	case peer.IP.To4() != nil:
		return findCookie(file, familyIPv4, string(peer.IP.To4()), d.number)
	}
	return findCookie(file, familyIPv6, string(peer.IP), d.number)
}

// Serve connects the callers of the Proxy at the other end of the pipes, until in ends. It closes in.
func (d Display) Serve(in io.ReadCloser, out io.Writer) {
	session, _ := yamux.Server(duplex{in, out}, sessionConfig()) // only a bad configuration fails
	defer session.Close()
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		go d.connect(stream)
	}
}

func (d Display) connect(stream *yamux.Stream) {
	defer stream.Close()
	request, err := readSetup(stream)
	if err != nil {
		return
	}
	conn, err := d.dial()
	if err != nil {
		_, _ = stream.Write(request.refusal("The display of the job's qsub does not answer\n"))
		return
	}
	_, _ = conn.Write(request.with(d.cookie(conn))) // join notices a broken connection
	join(stream, conn)
}
