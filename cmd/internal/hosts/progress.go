package hosts

import (
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/torsion-hpc/torsion/reconcile"
)

func newProgress(w io.Writer) reconcile.Progress {
	if isTerminal(w) {
		return &liveProgress{out: newScreen(w)}
	}
	return &loggedProgress{out: newScreen(w)}
}

// loggedProgress is a line for each stage.
type loggedProgress struct {
	mu  sync.Mutex
	out screen
}

func (*loggedProgress) Begin(int) {}
func (*loggedProgress) End()      {}

func (p *loggedProgress) Doing(host, stage string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out.line(plain, "  %s: %s", host, stage)
}

func (p *loggedProgress) Done(host, outcome string, err error) {
	if err != nil {
		outcome = "failed"
	}
	p.Doing(host, outcome)
}

// liveProgress is a line for each host that is being worked on, above a bar for all.
type liveProgress struct {
	out   screen
	bars  *mpb.Progress
	total *mpb.Bar

	mu    sync.Mutex
	hosts map[string]*hostLine
}

type hostLine struct {
	*mpb.Bar
	stage atomic.Pointer[string]
}

func (p *liveProgress) Begin(hosts int) {
	p.bars, p.hosts = mpb.New(mpb.WithOutput(p.out.Writer), mpb.WithWidth(40)), map[string]*hostLine{}
	p.total = p.bars.AddBar(int64(hosts), mpb.BarPriority(math.MaxInt32), mpb.BarRemoveOnComplete(),
		mpb.AppendDecorators(decor.CountersNoUnit("%d of %d hosts "), decor.Elapsed(decor.ET_STYLE_GO)))
}

func (p *liveProgress) Doing(host, stage string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line, ok := p.hosts[host]
	if !ok {
		line = new(hostLine)
		p.hosts[host] = line
	}
	if line.stage.Store(&stage); !ok {
		line.Bar = p.bars.New(0, mpb.NopStyle(), mpb.PrependDecorators(decor.Spinner(nil),
			decor.Any(func(decor.Statistics) string { return " " + host + ": " + *line.stage.Load() })))
	}
}

func (p *liveProgress) Done(host, outcome string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if line, ok := p.hosts[host]; ok {
		line.Abort(true)
	}
	if above := (screen{p.bars, p.out.coloured}); err != nil {
		above.line(red, "  %s: failed", host)
	} else {
		above.line(green, "  %s: %s", host, outcome)
	}
	p.total.Increment()
}

func (p *liveProgress) End() {
	p.total.Abort(true) // a rollout that stopped leaves it short
	p.bars.Wait()
}
