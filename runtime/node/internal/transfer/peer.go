package transfer

import (
	"cmp"
	"crypto/sha256"
	"io"
	"net"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

// Peer is a host's files, as one user may reach them. After an error that is no Refusal it is of no more use.
type Peer struct {
	conn *link.Conn
	// overwritten is the file of the last overwrite, and overwrittenEnd the length that it left.
	overwritten    string
	overwrittenEnd int64
}

// Remote is the peer whose Serve is at the other end of conn.
func Remote(conn net.Conn) *Peer { return &Peer{conn: link.NewConn(patient{conn})} }

// Local is this host.
func Local(user asuser.Identity) *Peer {
	near, far := net.Pipe()
	go Serve(far, user)
	return Remote(near)
}

// Close hangs up, which also ends a transfer that is under way.
func (p *Peer) Close() { p.conn.Close() }

func (p *Peer) ask(r request) (reply, error) {
	if err := link.Send(p.conn, r); err != nil {
		return reply{}, err
	}
	return p.reply()
}

func (p *Peer) reply() (reply, error) {
	for {
		r, err := link.Receive[reply](p.conn, maxLine)
		if err != nil || !r.Waiting {
			return r, cmp.Or(err, refusal(r.Failure))
		}
	}
}

// Copied says what a Copy did.
type Copied struct {
	// Sources is what was sent, without what was reached through a link to a folder.
	Sources []File
	// Shared says that a source was its own destination.
	Shared bool
}

// Copy does what cp -rpL would, between two peers. The source may be a pattern.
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
		sum := sha256.New()
		if _, err := io.CopyN(to.conn, io.TeeReader(from.conn, sum), e.Size); err != nil {
			return c, err
		}
		if e.Source != nil {
			c.Sources = append(c.Sources, e.file(string(e.Source), sum))
		}
	}
	r, err := to.reply()
	c.Shared = r.Shared
	return c, err
}
