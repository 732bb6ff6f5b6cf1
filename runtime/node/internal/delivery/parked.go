package delivery

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// parking keeps the connections of the look before a start for the delivery of a short job.
// Each costs two TLS handshakes, more than all else that such a job costs its node. Its zero value is ready.
type parking struct {
	mu   sync.Mutex
	runs map[runfolder.Folder]*parked
}

type parked struct {
	peers map[string]*transfer.Peer
	// asked is before the server allowed the first of them.
	asked link.Uptime
}

// park takes over those of the connections that lead to other hosts.
func (p *parking) park(h *hosts, asked link.Uptime) {
	run := &parked{peers: map[string]*transfer.Peer{}, asked: asked}
	for host, peer := range h.peers {
		if host != "" {
			run.peers[host] = peer
			delete(h.peers, host)
		}
	}
	if len(run.peers) == 0 {
		return
	}
	folder := h.order.Folder
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs == nil {
		p.runs = map[runfolder.Folder]*parked{}
	}
	p.runs[folder].close()
	p.runs[folder] = run
	time.AfterFunc(runfolder.Short, func() { p.remove(folder).close() })
}

// resume hands an attempt's connections on. It judges their age itself, since the timer is late in a mom
// that was paused, and the server may have given the attempt up meanwhile.
func (p *parking) resume(h *hosts) {
	run := p.remove(h.order.Folder)
	if run == nil || time.Duration(link.Now()-run.asked) > runfolder.Short {
		run.close()
		return
	}
	h.peers = run.peers
}

func (p *parking) remove(folder runfolder.Folder) *parked {
	p.mu.Lock()
	defer p.mu.Unlock()
	run := p.runs[folder]
	delete(p.runs, folder)
	return run
}

func (run *parked) close() {
	if run == nil {
		return
	}
	for _, peer := range run.peers {
		peer.Close()
	}
}
