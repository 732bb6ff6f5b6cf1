package web

import (
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

const (
	// maxConnections leaves the server's file descriptors to its moms.
	maxConnections = 512
	// maxPerPeer keeps one other host from taking them all. A proxy on loopback speaks for many, and has no such limit.
	maxPerPeer = 128
)

// peers counts the connections of each other host.
type peers struct {
	mu   sync.Mutex
	open map[netip.Prefix]int
}

// track is an http.Server's ConnState. It closes a connection that is one too many.
func (p *peers) track(conn net.Conn, state http.ConnState) {
	if address, ok := conn.RemoteAddr().(*net.TCPAddr); ok && address.IP.IsLoopback() {
		return
	}
	peer := visitor.NetworkOf(conn.RemoteAddr().String())
	p.mu.Lock()
	defer p.mu.Unlock()
	switch state {
	case http.StateNew:
		p.open[peer]++
		if p.open[peer] > maxPerPeer {
			_ = conn.Close() // the server notices, and reports it as closed
		}
	case http.StateClosed, http.StateHijacked:
		p.open[peer]--
		if p.open[peer] == 0 {
			delete(p.open, peer)
		}
	}
}
