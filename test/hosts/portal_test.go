//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestMyJobsInChromium(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir+"/cluster.cue", `package cluster
		server: {name: "lab", defaultQueue: "batch", keepCompleted: 1}
		nodes: n1: np: 3
		queues: batch: default: walltime: "1:00:00"
		accounts: science: {coordinators: ["root"], budget: {hours: 400, period: "year"}}
		accounts: chem: {parent: "science", users: ["root"], budget: {hours: 10, period: "month"}}
		web: listen: "127.0.0.1:0"`)
	site, b := startSite(t, dir), openBrowser(t)
	site.run(`touch feed
		split=$(echo true | qsub -h -N split)
		left=$(echo 'seq 300; echo "<img src=x onerror=window.ran=1>"; tail -f "$PBS_O_WORKDIR/feed"' | qsub -N protein -W depend=afterok:$split)
		index=$(echo true | qsub -h -N index -W depend=afterok:$split)
		for i in {1..12}; do all+=:$(echo true | qsub -N align-$i -W depend=afterok:$index); done
		gather=$(echo true | qsub -N gather -W depend=afterok:$left$all)
		echo true | qsub -N rescue -W depend=afternotok:$left
		qrls $split`)
	b.do(chromedp.Navigate(strings.TrimSpace(site.run("torsion login"))))
	b.shows("of 10 hours left")

	fits := func(page string) {
		b.until("/* " + page + " fits */ document.documentElement.scrollWidth <= innerWidth")
		b.until("/* " + page + " breaks no word */ " + wordsAreWhole)
	}
	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 740), chromedp.Navigate(site.url+"my"))
		b.until(`document.querySelector("#past")?.innerText.includes("split") && document.querySelector("#running").innerText.includes("protein")`)
		fits("my")
		b.do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "SPLIT\r"))
		b.shows("No running job matches")
		b.follow("#past td.id a")
		b.shows("Suggested request")
		b.shows("12 × align")
		fits("job")

		b.until(`document.querySelector('.workflow a[href$="jobs/1"]').dispatchEvent(new MouseEvent("click", {bubbles: true}))`)
		b.shows("1.lab protein running")
		b.follow(`a[href*="output?stream=stdout"]`)
		b.shows("300 <img src=x")
		b.until("window.sameDocument = !window.ran")
		site.run(fmt.Sprintf("seq -f 'step %%g at %d' 60 >>feed", width))
		b.shows(fmt.Sprint("step 60 at ", width))
		b.until("window.sameDocument && document.getElementById('end').getBoundingClientRect().top < innerHeight")
		fits("output")
	}
}
