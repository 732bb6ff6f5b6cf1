//go:build hosts

package hosts

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// localSite is torsion local with a dashboard.
type localSite struct {
	t        *testing.T
	dir, url string
	env      []string
	stop     func()
}

func startSite(t *testing.T, dir string) *localSite {
	cmd := exec.Command(filepath.Join(binDir, "torsion"), "local", "--state", "state", "--", "sh", "-c", `echo "$TORSION_SOCKET"; exec cat`)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "TORSION_JOB_HOME="+t.TempDir()), t.Output()
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	s := &localSite{t: t, dir: dir, stop: sync.OnceFunc(func() {
		stdin.Close()
		_ = cmd.Wait()
	})}
	t.Cleanup(s.stop)
	socket, _ := bufio.NewReader(stdout).ReadString('\n')
	s.env = []string{"PATH=" + binDir + ":/usr/bin:/bin", api.SocketVariable + "=" + strings.TrimSpace(socket)}
	var status api.Status
	if err := json.Unmarshal([]byte(s.run("torsion status --json")), &status); err != nil || status.Web == nil {
		t.Fatal(status, err)
	}
	s.url = status.Web.URL
	return s
}

func (s *localSite) run(script string) string {
	s.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return capture(s.t, script, cmd).OK()
}

// browser is a tab of Chromium that can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for an expression to be true, whatever page is loading meanwhile.
func (b browser) until(expression string) {
	b.t.Helper()
	eventually(b.t, expression, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		return holds
	})
}

func (b browser) shows(text string) {
	b.t.Helper()
	b.until("document.readyState == 'complete' && document.body.innerText.replace(/\\s+/g, ' ').includes(" + strconv.Quote(text) + ")")
}

// follow clicks in the page itself, since an update may replace the link at any moment.
func (b browser) follow(selector string) {
	b.t.Helper()
	b.until("document.querySelector(" + strconv.Quote(selector) + ").click(), true")
}

const wordsAreWhole = "!" + brokenWord

// brokenWord is the first run of letters and digits that lies on two lines, or "".
const brokenWord = `(() => {
	const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
	while (texts.nextNode()) {
		for (const word of texts.currentNode.data.matchAll(/\w+/g)) {
			range.setStart(texts.currentNode, word.index);
			range.setEnd(texts.currentNode, word.index + word[0].length);
			const boxes = [...range.getClientRects()];
			if (boxes.some(box => box.top > boxes[0].top + boxes[0].height / 2)) return word[0];
		}
	}
	return "";
})()`

func TestDashboardInChromium(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir+"/cluster.cue", `package cluster
		server: {name: "lab", defaultQueue: "batch"}
		nodes: "n[1-2]": {np: 2, properties: ["fast"]}
		queues: batch: {}
		users: astrophysicist: fairshare: target: 30
		web: listen: "127.0.0.1:0"`)
	site, b := startSite(t, dir), openBrowser(t)
	var mu sync.Mutex
	var strays []string
	var requests int
	err := chromedp.Listen(b.ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		if e, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(e.Request.URL, site.url) && !strings.HasPrefix(e.Request.URL, "data:") {
			strays = append(strays, e.Request.URL)
		} else if ok {
			requests++
		}
	})
	if err != nil {
		t.Fatal(err)
	}

	b.do(chromedp.Navigate(site.url))
	b.shows("No job is waiting")
	b.until("window.sameDocument = true")
	const markup = `<img/src=x/onerror=window.ran=1>`
	site.run(`echo sleep 600 | qsub -N protein -l nodes=1:ppn=2,walltime=600
		echo true | qsub -N wide -l nodes=2:ppn=2,walltime=60
		for i in {1..120}; do echo true | qsub -h -N a-long-name-for-a-job-that-is-held-$i -A '` + markup + `'; done`)
	b.shows("Processors 50%")
	b.shows("Held 120 Nodes are busy 1")
	b.until("window.sameDocument")

	b.follow(`a[href="jobs?why=held"]`)
	b.shows("Show all")
	b.follow(".pager a")
	b.shows("1–100 of 120")
	b.follow("a[rel=next]")
	b.shows("101–120 of 120")
	b.follow("td.id a")
	b.shows(markup)
	b.until("!window.ran && !document.querySelector('main img')")

	b.do(chromedp.Navigate(site.url+"jobs"), chromedp.SendKeys(chromedp.CSS("input[name=q]"), "wide\r"))
	b.shows("No active job matches")
	b.follow("#eligible td.id a")
	b.shows("Expected to start")

	// A selection and a link in focus pause the updates, and the page says so.
	const paused = "!document.getElementById('paused').hidden"
	b.until("getSelection().selectAllChildren(document.querySelector('h1')), " + paused)
	site.run("qhold 1")
	b.shows("Updates are paused")
	b.until("getSelection().removeAllRanges(), !" + paused)
	b.shows("has a hold")
	b.do(chromedp.Navigate(site.url))
	if _, err := chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.SendKeys(chromedp.CSS("#viewer a"), "\t"))
	b.until("document.querySelector('#content a:focus') != null && " + paused)
	b.follow(".map .cells a[title=full]")
	b.shows("Health checks")
	b.follow("#running td.id a")
	b.shows("protein running")

	for scheme, background := range map[string]string{"light": "rgb(243, 245, 248)", "dark": "rgb(15, 20, 26)"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			t.Fatal(err)
		}
		b.until("getComputedStyle(document.body).backgroundColor == '" + background + "'")
	}
	b.do(chromedp.EmulateViewport(360, 740))
	b.until(`/* no tab is alone on its line */ [...document.querySelectorAll("nav a")].every((a, _, all) => all.some(b => b != a && b.offsetTop == a.offsetTop))`)
	for _, page := range []string{"jobs", "jobs/0", "jobs/2", "nodes", "nodes/n1", "reservations", "fairshare", "config", "?span=month&property=fast"} {
		b.do(chromedp.Navigate(site.url + page))
		b.until("/* " + page + " fits a phone */ document.documentElement.scrollWidth <= 360 && !document.title.startsWith('Error')")
		b.until("/* " + page + " breaks no word */ " + wordsAreWhole)
	}

	site.stop()
	b.shows("The server does not answer")
	mu.Lock()
	defer mu.Unlock()
	if strays != nil || requests == 0 {
		t.Errorf("%d requests went to the site, and these elsewhere: %q", requests, strays)
	}
}

func TestPrivateDashboardOnHosts(t *testing.T) {
	t.Parallel()
	b := cluster(t, `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", queryOtherJobs: false}
		nodes: "node[2-5]": np: 2
		queues: batch: {}
		web: listen: ":8080"`)
	b.Torsion("status").Exits(0).Says("http://node1:8080/")
	id := b.As("alice", "node1", "echo true | qsub -W block=true -N protein -o /dev/null -e /dev/null").OK()
	get := func(path string) result {
		return capture(t, path, b.Laptop("curl", "-sS", "--fail-with-body", "http://node1:8080/"+path))
	}
	get("").Exits(0).Says("node5").Omits("alice")
	get("jobs").Exits(0).Omits("alice", "protein")
	get("jobs/"+id).Says("403").Omits("alice", "protein")

	b.Torsion("usage", "--csv").Exits(0).Says("\nalice,")
	b.As("alice", "node1", "torsion usage").Exits(0).Says("Runs of alice")
	b.As("bob", "node1", "torsion usage").Exits(0).Omits("alice")
}
