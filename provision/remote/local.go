package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
)

// Local is this machine, for a node that installs itself. The caller must be root.
func Local() *Conn { return &Conn{} }

func (c *Conn) isLocal() bool { return c.client == nil }

func startLocal(words []string) (*Stream, error) {
	cmd := exec.Command(words[0], words[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	wait := sync.OnceValue(func() error {
		err := cmd.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return &ExitError{exit.ExitCode(), strings.TrimSpace(stderr.String())}
		}
		if errors.Is(err, exec.ErrWaitDelay) { // it has left something running, as it may over SSH
			return nil
		}
		return err
	})
	return &Stream{in: in, out: out, wait: wait, stop: func() error { return errors.Join(cmd.Process.Kill(), wait()) }}, nil
}

// localSFTP serves this machine's files to itself, so that they are written by the same code as those of any host.
func localSFTP() (*sftp.Client, error) {
	near, far := net.Pipe()
	server, err := sftp.NewServer(far)
	if err != nil {
		return nil, fmt.Errorf("start SFTP: %w", err)
	}
	go func() {
		_ = server.Serve() // ends when the client closes
		far.Close()
	}()
	return sftp.NewClientPipe(near, near)
}
