//go:build hosts

package hosts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestLoggingInWithChromium(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir+"/cluster.cue", `package cluster
		server: {name: "lab", defaultQueue: "batch"}
		nodes: n1: np: 1
		queues: batch: {}
		web: listen: "127.0.0.1:0"`)
	site, b := startSite(t, dir), openBrowser(t)
	site.run("echo true | qsub -h -N protein")
	// Another port is the same site to a browser, so its requests bring the cookie.
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%slogout"><button>Win a prize</button></form>`, site.url)
	}))
	defer neighbour.Close()

	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 740), chromedp.Navigate(site.url))
		b.follow("#viewer a")
		b.shows("Run torsion login on a submit host")

		link := strings.TrimSpace(site.run("torsion login"))
		b.do(chromedp.Navigate("data:text/html," + url.PathEscape(`<a href="`+link+`">a page of another site</a>`)))
		b.follow("a")
		b.shows("protein")
		b.until(`location.pathname == "/my" && document.cookie == "" && !document.referrer.includes("code")`)
		b.until("document.documentElement.scrollWidth <= innerWidth")

		b.do(chromedp.Navigate(neighbour.URL))
		b.follow("button")
		b.shows("This request comes from another site")

		b.do(chromedp.Navigate(site.url + "jobs/0"))
		b.follow("#viewer button")
		b.until(`location.pathname == "/" && document.querySelector("#viewer a") != null`)
		b.do(chromedp.Navigate(link))
		b.shows("this link has been used")
	}
}
