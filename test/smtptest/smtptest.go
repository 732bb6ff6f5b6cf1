// Package smtptest is an SMTP server for tests.
package smtptest

import (
	"net"
	"net/textproto"
	"strings"
	"testing"
)

// Message is a mail with the name in EHLO, and the AUTH, MAIL and RCPT commands that brought it.
type Message struct {
	Greeting string
	Envelope []string
	Text     string
}

// Start listens on loopback. It answers each RCPT with the next of the replies, then with 250.
func Start(t *testing.T, replies ...string) (port int, messages <-chan Message) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener.Addr().(*net.TCPAddr).Port, Serve(t, listener, replies...)
}

// Serve is Start on the caller's listener. It takes any password.
func Serve(t *testing.T, listener net.Listener, replies ...string) <-chan Message {
	t.Cleanup(func() { listener.Close() })
	inbox := make(chan Message, 100)
	serve := func(c *textproto.Conn) {
		defer c.Close()
		var r Message
		for reply := "220 ready"; c.PrintfLine("%s", reply) == nil; {
			line, err := c.ReadLine()
			switch reply = "250 ok"; {
			case err != nil:
				return
			case strings.HasPrefix(line, "RCPT") && len(replies) > 0:
				reply, replies = replies[0], replies[1:]
			case strings.HasPrefix(line, "RCPT"), strings.HasPrefix(line, "MAIL"):
				r.Envelope = append(r.Envelope, line)
			case strings.HasPrefix(line, "EHLO"):
				r.Greeting = strings.TrimPrefix(line, "EHLO ")
				reply = "250-ok\r\n250 AUTH PLAIN"
			case strings.HasPrefix(line, "AUTH"):
				reply, r.Envelope = "235 ok", append(r.Envelope, line)
			case line == "DATA":
				_ = c.PrintfLine("354 go on")
				text, _ := c.ReadDotBytes()
				r.Text = string(text)
				inbox <- r
			case line == "QUIT":
				reply = "221 bye"
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(textproto.NewConn(conn))
		}
	}()
	return inbox
}
