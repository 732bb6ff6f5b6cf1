package transfer

import (
	"cmp"
	"io"
	"net"

	"github.com/torsion-hpc/torsion/runtime/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// Peer is a host's files, as one user may reach them. After an error that is no Refusal it is of no more use.
type Peer struct{ conn *link.Conn }

// Remote is the peer whose Serve is at the other end of conn.
func Remote(conn net.Conn) *Peer { return &Peer{link.NewConn(patient{conn})} }

// Local is this host.
func Local(user asuser.Identity) *Peer {
	near, far := net.Pipe()
	go Serve(far, user)
	return Remote(near)
}

// Close hangs up, which also ends a transfer that is under way.
func (p *Peer) Close() { p.conn.Close() }

func (p *Peer) reply() (reply, error) {
	r, err := link.Receive[reply](p.conn, maxLine)
	return r, cmp.Or(err, refusal(r.Failure))
}

// Deliver writes a stream, and returns the file that it went to.
func (p *Peer) Deliver(o Output, content io.Reader) (path string, err error) {
	if err := link.Send(p.conn, request{Output: &o}); err != nil {
		return "", err
	}
	if _, err := io.CopyN(p.conn, content, o.Size); err != nil {
		return "", err
	}
	r, err := p.reply()
	if len(r.Paths) > 0 {
		path = string(r.Paths[0])
	}
	return path, err
}

// Measure is the size of the file that a stream would go to, or 0 if there is none.
func (p *Peer) Measure(o Output) (int64, error) {
	if err := link.Send(p.conn, request{Measure: &o}); err != nil {
		return 0, err
	}
	r, err := p.reply()
	return r.Size, err
}

// Remove deletes files and empty folders, the last first.
func (p *Peer) Remove(paths [][]byte) error {
	if len(paths) == 0 {
		return nil
	}
	if err := link.Send(p.conn, request{Remove: paths}); err != nil {
		return err
	}
	_, err := p.reply()
	return err
}

// Copied says what a Copy did.
type Copied struct {
	// Sources is what was sent, and Made the copies that did not exist before.
	Sources, Made [][]byte
	// Shared says that a source was its own destination.
	Shared bool
}

// Copy does what cp -rp would, between two peers. The source may be a pattern.
func Copy(from *Peer, source string, to *Peer, target string) (c Copied, err error) {
	if err := cmp.Or(link.Send(from.conn, request{Get: []byte(source)}), link.Send(to.conn, request{Put: []byte(target)})); err != nil {
		return c, err
	}
	for e := (entry{}); !e.End; {
		if e, err = link.Receive[entry](from.conn, maxLine); err != nil {
			return c, err
		}
		if err := link.Send(to.conn, e); err != nil {
			return c, err
		}
		if _, err := io.CopyN(to.conn, from.conn, e.Size); err != nil {
			return c, err
		}
		if !e.End {
			c.Sources = append(c.Sources, e.Source)
		}
	}
	r, err := to.reply()
	c.Made, c.Shared = r.Paths, r.Shared
	return c, err
}
