//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const desktop, phone = 1280, 360

// portal is one local cluster and one browser.
type portal struct {
	browser
	site *localSite
}

func (p portal) at(width int64, t *testing.T) portal {
	site := *p.site
	site.t = t
	p = portal{browser{t, p.ctx}, &site}
	p.do(chromedp.EmulateViewport(width, 740))
	return p
}

// visit loads a page until it has all the texts, and checks its layout.
func (p portal) visit(path string, texts ...string) {
	p.t.Helper()
	var text string
	loaded := await(func() bool {
		p.do(chromedp.Navigate(p.site.url + path))
		text = p.text("main")
		for _, want := range texts {
			if !strings.Contains(text, want) {
				return false
			}
		}
		return true
	})
	if !loaded {
		p.t.Fatalf("want %q in /%s: %s", texts, path, text)
	}
	p.fits()
}

// text is what the first such element shows, on one line.
func (p portal) text(selector string) string {
	text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.querySelector("+strconv.Quote(selector)+").innerText"))
	return strings.Join(strings.Fields(text), " ")
}

func (p portal) fits() {
	p.t.Helper()
	p.until("document.documentElement.scrollWidth <= innerWidth")
	if word, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](brokenWord)); word != "" || err != nil {
		p.t.Errorf("the word %q is broken: %v", word, err)
	}
}

// portalCluster has a node for each thing that goes wrong, and n1 for the rest.
func portalCluster(dir, more string) string {
	return `package cluster
		server: {name: "lab", defaultQueue: "batch", keepCompleted: 1, nodeDownAfter: 8, queryOtherJobs: true}
		nodes: n1: np: 4
		nodes: sick: {np: 1, mom: healthChecks: scratch: {script: "test ! -e ` + dir + `/full || echo ERROR scratch is full", interval: 1}}
		nodes: silent: np: 1
		nodes: slow: np: 1
		queues: [string]: default: walltime: "20:00"
		queues: batch: {}
		queues: kept: keepCompleted: 600
		accounts: chem: budget: {hours: 2.5, period: "year"}
		reservations: office: {hosts: ["n1"], days: ["mon", "tue", "wed", "thu", "fri"], start: "08:00", end: "17:00", users: ["root"]}
		web: listen: "127.0.0.1:0"
		` + more
}

// operators is a long list.
func operators(last string) string {
	var names []string
	for i := range 100 {
		names = append(names, fmt.Sprintf(`"operator%d"`, i))
	}
	return fmt.Sprintf("server: operators: [%s, %q]\n", strings.Join(names, ", "), last)
}

func TestAnswersAndActionsInChromium(t *testing.T) {
	t.Parallel()
	// Another user calls the socket in it, and t.TempDir's name is a word that no phone has room for.
	dir := filepath.Join(scratch, "portal")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	writeFile(t, dir+"/cluster.cue", portalCluster(dir, operators("ann")))
	p := portal{openBrowser(t), startSite(t, dir)}
	p.makeTrouble()
	for _, width := range []int64{desktop, phone} {
		t.Run(fmt.Sprint("answers at ", width), func(t *testing.T) { p.at(width, t).checkAnswers() })
		t.Run(fmt.Sprint("actions at ", width), func(t *testing.T) { p.at(width, t).checkActions(width == desktop) })
	}

	writeFile(t, dir+"/spare.cue", "package cluster\n"+`nodes: "spare[01-45]": np: 1`)
	for _, width := range []int64{desktop, phone} {
		p := p.at(width, t)
		p.visit("", "spare")
		p.follow(`.rack a[href="nodes/spare45"]`)
		p.shows("No job is on this node")
	}
}

// makeTrouble brings about all that checkAnswers asks for.
func (p portal) makeTrouble() {
	p.site.run(`hog='(head -c 150000000 /dev/zero; sleep 600) | tail'
		echo sleep 600 | qsub -N train1 -A chem -l nodes=sick,walltime=1:00:00
		echo sleep 600 | qsub -N stranded -l nodes=silent,walltime=600
		echo sleep 600 | qsub -N line -t 0-24 -l nodes=slow,walltime=1:00:00
		echo sleep 600 | qsub -N unwanted -l nodes=n1
		echo sleep 600 | qsub -N overdue -l nodes=n1,walltime=1
		echo "$hog" | qsub -N greedy -l nodes=n1,mem=30mb
		echo "$hog" | qsub -N spacious -l nodes=n1,vmem=100mb
		echo 'exit $((PBS_ARRAYID % 2))' | qsub -h -N sweep -t 1-5 -l nodes=n1
		echo true | qsub -N after -W depend=afterok:0
		qdel '7[5]'
		qrls '7[]'
		setres -s "$(($(date +%Y) + 1))-12-30T08:00" -d 1:00:00 -n move n1
		qmgr -c 'set server kill_delay = 9'`)
	eventually(p.t, "the long jobs have begun", func() bool {
		return strings.Count(p.site.run("qstat -f 0 1 3"), "session_id") == 3
	})
	p.site.run("qdel 3; pbsnodes -o -N 'fan is loose' sick; touch full")
	writeFile(p.t, p.site.dir+"/cluster.cue", portalCluster(p.site.dir, operators("bo")+"server: killDelay: 1"))

	mom, err := strconv.Atoi(p.site.run("cat state/nodes/silent/mom.pid"))
	if err != nil {
		p.t.Fatal(err)
	}
	if err := syscall.Kill(mom, syscall.SIGSTOP); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = syscall.Kill(mom, syscall.SIGCONT) })
	eventually(p.t, "the short jobs have left qstat", func() bool {
		return !regexp.MustCompile(`unwanted|overdue|greedy|spacious|sweep`).MatchString(p.site.run("qstat"))
	})
}

func (p portal) checkAnswers() {
	p.visit("jobs/7", "7[].lab", "5 of 5 elements finished", "2 succeeded 2 failed 1 deleted", "Failed 1 3")
	p.follow(`#progress a[href$="7%5B3%5D"]`)
	p.shows("exit code 1")

	for id, cause := range []string{1: "no contact with silent", 3: "deleted while it ran", 4: "ran out of walltime", 5: "ran out of memory", 6: "vmem"} {
		if cause != "" {
			p.visit(fmt.Sprint("jobs/", id), cause)
			p.until("document.querySelector('main section').innerText.includes(" + strconv.Quote(cause) + ")")
		}
	}

	p.visit("", "of 5 active 2 more out of service", "of 2 active 2 more out of service")
	totals := regexp.MustCompile(`(\d+) of +(\d+) Processors Active`).FindStringSubmatch(p.site.run("showq"))
	p.shows(totals[1] + " of " + totals[2] + " active")
	p.follow(`.map .cells a[href="nodes/n1"]`)
	p.shows("No job is on this node")
	p.until("!document.body.innerText.includes('train1')")
	p.visit("nodes/sick", "down and offline", "scratch is full", "fan is loose", "train1")

	p.visit("jobs")
	p.do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "overdue\r"))
	p.shows("No active job matches")
	p.shows("out of walltime")

	p.visit("jobs/2", "line running", "1 running 24 waiting")
	p.until("document.querySelector('main section').id == 'progress'")
	start := func(element string) time.Time {
		p.visit("jobs/2%5B"+element+"%5D", "Expected to start")
		clock, err := time.Parse(time.TimeOnly, regexp.MustCompile(`\d\d:\d\d:\d\d`).FindString(p.text("main section b")))
		if err != nil {
			p.t.Fatal(err)
		}
		return clock
	}
	// An hour's margin allows for a change of the clock.
	if later := (start("20").Sub(start("1")) + 24*time.Hour) % (24 * time.Hour); (later - 19*time.Hour).Abs() > 61*time.Minute {
		p.t.Errorf("the twentieth waiting element starts %v after the first", later)
	}

	p.visit("jobs/8", "Depends on afterok:0")
	p.until("getSelection().selectAllChildren(document.querySelector('h1')), !document.getElementById('paused').hidden")
	p.follow(`.links a[href$="jobs/0"]`)
	p.shows("0.lab train1")

	nextYear := time.Now().Year() + 1
	p.visit("config", `server.operators: added "bo"; removed "ann"`, "Override dropped", "server.killDelay")
	p.visit("fairshare", "1.5 of 2.5 hours left", "spent", "reserved", fmt.Sprint("1 Jan ", nextYear))
	p.visit("reservations?span=month", fmt.Sprint("30 Dec ", nextYear))
	p.until("document.querySelectorAll('rect.blocked').length >= 20")
}
