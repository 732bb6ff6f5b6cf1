// Package delivery moves a job's files between its node and other hosts: staged files before and after
// the run, and output after it. It decides what goes where; package transfer does the copying.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// hostWait is how long a transfer waits for a host whose mom is away.
	hostWait = time.Minute
	// These are the shortest and the longest pause between two tries.
	firstPause = 20 * time.Millisecond
	longPause  = 2 * time.Second
)

// Service moves the files of one node's jobs.
type Service struct {
	Node string
	// Usecp gives the rules in force.
	Usecp func() []spec.Usecp
	// Connect reaches another host's mom through the server. A refusal is an *api.Error.
	Connect func(context.Context, link.Files) (net.Conn, error)
	// ServerUpSince reports whether the server has answered without a break since then.
	ServerUpSince func(link.Uptime) bool
	Log           zerolog.Logger

	parking parking
}

// MapPath is the path on this node for one on another host, by the first rule that fits whole components.
func MapPath(rules []spec.Usecp, p job.Path) (string, bool) {
	clean := path.Clean(p.Path)
	if strings.HasSuffix(p.Path, "/") {
		clean += "/"
	}
	for _, rule := range rules {
		matches := func(pattern string) bool {
			ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(p.Host))
			return ok
		}
		rest, below := strings.CutPrefix(clean, strings.TrimSuffix(path.Clean(rule.From), "/"))
		if below && (rest == "" || rest[0] == '/') && slices.ContainsFunc(strings.Split(rule.Host, ","), matches) {
			return strings.TrimSuffix(rule.To, "/") + rest, true
		}
	}
	return "", false
}

// hosts is one attempt's connections, one to each host. The empty host is this one.
type hosts struct {
	service *Service
	ctx     context.Context
	order   *runfolder.Order
	peers   map[string]*transfer.Peer
	// failed is the hosts that have been waited for in vain.
	failed map[string]error
}

func (s *Service) hostsFor(ctx context.Context, o *runfolder.Order) *hosts {
	return &hosts{service: s, ctx: ctx, order: o, peers: map[string]*transfer.Peer{}, failed: map[string]error{}}
}

func (h *hosts) close() {
	for _, p := range h.peers {
		p.Close()
	}
	clear(h.peers)
}

// route is where to go for a path, and how to say so.
func (h *hosts) route(p job.Path) (to job.Path, how string) {
	if local, ok := MapPath(h.service.Usecp(), p); ok {
		return job.Path{Path: local}, "by usecp"
	} else if p.Host == h.service.Node {
		return job.Path{Path: p.Path}, "on this host"
	}
	return p, "streamed to " + p.Host
}

func (h *hosts) peer(host string) (*transfer.Peer, error) {
	if h.peers[host] == nil && host == "" {
		h.peers[host] = transfer.Local(h.order.User)
	} else if h.peers[host] == nil {
		conn, err := h.service.Connect(h.ctx, link.Files{Key: h.order.Key(), Host: host})
		if err != nil {
			return nil, err
		}
		h.peers[host] = transfer.Remote(conn)
	}
	return h.peers[host], nil
}

// at does work with a host's files, again if the connection breaks. Time
// without a server does not count: nobody could hear of the failure anyway.
func (h *hosts) at(host string, work func(*transfer.Peer) error) error {
	giveUp := time.Now().Add(hostWait)
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: longPause}
	for h.failed[host] == nil {
		began := link.Now()
		p, err := h.peer(host)
		var refusal *api.Error
		if err == nil {
			stop := context.AfterFunc(h.ctx, p.Close)
			err = work(p)
			stop()
			if !h.service.ServerUpSince(began) { // a paused server is no stalled transfer
				giveUp = time.Now().Add(hostWait)
			}
		} else if !errors.As(err, &refusal) {
			giveUp = time.Now().Add(hostWait)
		}
		if err == nil || errors.As(err, new(transfer.Refusal)) {
			return err
		}
		h.close()
		if errors.Is(err, os.ErrDeadlineExceeded) && p != nil {
			err = fmt.Errorf("no progress for %s", transfer.Stall)
		}
		if refusal != nil {
			err = errors.New(refusal.Cause)
		}
		if host == "" || refusal != nil && refusal.Code != api.Busy || time.Now().After(giveUp) || h.ctx.Err() != nil {
			h.failed[host] = err
			break
		}
		time.Sleep(pauses.NextBackOff())
	}
	return h.failed[host]
}
