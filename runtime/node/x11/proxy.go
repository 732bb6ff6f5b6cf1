package x11

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// A job's display is the first free one of these. sshd begins at 10.
	firstDisplay, lastDisplay = 50, 1049
	// maxConnections is as many as an X server takes by default.
	maxConnections = 256
	// setupWait is how long a caller may take to show the cookie.
	setupWait = 10 * time.Second
)

// Proxy is a job's display on its node.
type Proxy struct {
	listener net.Listener
	number   int
	cookie   []byte
}

// Listen takes a display. Its callers wait until Serve is called.
func Listen() (*Proxy, error) {
	for number := firstDisplay; number <= lastDisplay; number++ {
		l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstPort + number})
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return nil, err
		}
		p := &Proxy{listener: l, number: number, cookie: make([]byte, 16)}
		_, _ = rand.Read(p.cookie) // it never fails
		return p, nil
	}
	return nil, fmt.Errorf("displays %d to %d are all taken", firstDisplay, lastDisplay)
}

// Name is the value for DISPLAY. As "localhost" it could mean ::1, where another user may listen for the cookie.
func (p *Proxy) Name() string { return fmt.Sprintf("127.0.0.1:%d.0", p.number) }

// Authority is the content of the file that XAUTHORITY names.
func (p *Proxy) Authority() []byte {
	return entry{family: familyAny, number: strconv.Itoa(p.number), protocol: cookieProtocol, cookie: string(p.cookie)}.encode()
}

// Close gives up the display, and so ends Serve.
func (p *Proxy) Close() { p.listener.Close() }

// Serve passes the callers that have the job's cookie to the Display at the other end of the pipes. It closes in.
func (p *Proxy) Serve(in io.ReadCloser, out io.Writer) {
	session, _ := yamux.Client(duplex{&answersOnly{ReadCloser: in}, out}, sessionConfig()) // only a bad configuration fails
	defer session.Close()
	places := make(chan struct{}, maxConnections)
	for {
		conn, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		select {
		case places <- struct{}{}:
			go func() {
				p.pass(conn, session)
				<-places
			}()
		default:
			conn.Close()
		}
	}
}

func (p *Proxy) pass(conn net.Conn, session *yamux.Session) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(setupWait)) // the read reports a closed connection
	request, err := readSetup(conn)
	if err != nil {
		return
	}
	if subtle.ConstantTimeCompare(request.cookie, p.cookie) != 1 {
		_, _ = conn.Write(request.refusal("This display is a job's, and needs the cookie in its $XAUTHORITY\n"))
		return
	}
	_ = conn.SetDeadline(time.Time{})
	stream, err := session.OpenStream()
	if err != nil {
		return
	}
	_, _ = stream.Write(request.with(nil)) // join notices a broken stream
	join(stream, conn)
}
