package mom

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// hostPatience is how long a transfer waits for a host whose mom is away.
const hostPatience = time.Minute

// mapped is the path on this node for one on another host, by the first rule that fits whole components.
func mapped(rules []spec.Usecp, p job.Path) (string, bool) {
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

// courier moves one attempt's files, over one connection to each host. The empty host is this one.
type courier struct {
	*mom
	ctx   context.Context
	order *runfolder.Order
	peers map[string]*transfer.Peer
	// failed is the hosts that have been waited for in vain.
	failed map[string]error
}

func (m *mom) courier(ctx context.Context, o *runfolder.Order) *courier {
	return &courier{m, ctx, o, map[string]*transfer.Peer{}, map[string]error{}}
}

func (c *courier) close() {
	for _, p := range c.peers {
		p.Close()
	}
	clear(c.peers)
}

// route is where to go for a path, and how to say so.
func (c *courier) route(p job.Path) (to job.Path, how string) {
	if local, ok := mapped(c.settings().Usecp, p); ok {
		return job.Path{Path: local}, "by usecp"
	} else if p.Host == c.Name {
		return job.Path{Path: p.Path}, "on this host"
	}
	return p, "streamed to " + p.Host
}

func (c *courier) peer(host string) (*transfer.Peer, error) {
	if c.peers[host] == nil && host == "" {
		c.peers[host] = transfer.Local(c.order.User)
	} else if c.peers[host] == nil {
		conn, _, err := c.dialer.ask(c.ctx, link.Greeting{Stream: &link.Stream{Files: &link.Files{Key: c.order.Key(), Host: host}}})
		if err != nil {
			return nil, err
		}
		c.peers[host] = transfer.Remote(conn)
	}
	return c.peers[host], nil
}

// at does work with a host's files, again if the connection breaks. Time
// without a server does not count: nobody could hear of the failure anyway.
func (c *courier) at(host string, work func(*transfer.Peer) error) error {
	giveUp := time.Now().Add(hostPatience)
	for pause := firstPause; c.failed[host] == nil; pause = min(2*pause, longPause) {
		began := link.Now()
		p, err := c.peer(host)
		var refusal *api.Error
		if err == nil {
			stop := context.AfterFunc(c.ctx, p.Close)
			err = work(p)
			stop()
			if !c.inReachSince(began) { // a paused server is no stalled transfer
				giveUp = time.Now().Add(hostPatience)
			}
		} else if !errors.As(err, &refusal) {
			giveUp = time.Now().Add(hostPatience)
		}
		if err == nil || errors.As(err, new(transfer.Refusal)) {
			return err
		}
		c.close()
		if errors.Is(err, os.ErrDeadlineExceeded) && p != nil {
			err = fmt.Errorf("no progress for %s", transfer.Stall)
		}
		if refusal != nil {
			err = errors.New(refusal.Cause)
		}
		if host == "" || refusal != nil && refusal.Code != api.Busy || time.Now().After(giveUp) || c.ctx.Err() != nil {
			c.failed[host] = err
			break
		}
		time.Sleep(pause)
	}
	return c.failed[host]
}
