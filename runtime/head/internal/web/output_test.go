package web

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joboutput"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// momThat stands in for a node. A real one is in the browser's test.
func momThat(serves func(*link.Conn, link.Open)) joboutput.Dialer {
	return func(_ context.Context, _ string, open link.Open) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			serves(link.NewConn(theirs), open)
		}()
		return ours, nil
	}
}

func momWith(stdout, stderr string) joboutput.Dialer {
	return momThat(func(c *link.Conn, open link.Open) {
		text := stdout
		if open.Output.Stderr {
			text = stderr
		}
		size := int64(len(text))
		e := link.Excerpt{Offset: min(open.Output.Offset, size), Size: &size}
		if open.Excerpt.Last {
			e.Offset = max(0, size-open.Excerpt.Length)
		}
		e.Data = []byte(text[e.Offset:min(size, e.Offset+open.Excerpt.Length)])
		_ = link.Send(c, e)
	})
}

// writing has job 0 and the element 1[1] of alice running, job 2 of bob too, and job 3 held.
func writing(t *testing.T) *cluster {
	c := newCluster(t, time.Now(), `{"server": {"operators": ["otto"]}, "nodes": {"n1": {"np": 3}}, "accounts": {"chem": {"coordinators": ["cora"]}}}`)
	c.submit("alice", `{"account": "chem"}`)
	c.submit("alice", `{"indices": "1"}`)
	c.submit("bob", `{"dialect": "slurm"}`)
	c.submit("alice", `{"hold": true, "workDir": "/home/alice/a/rather/long/<i>way/down"}`)
	c.turn()
	return c
}

func TestOutputIsForThoseWhoControlTheJob(t *testing.T) {
	c := writing(t)
	c.site.Dial = momWith("<script>secret</script>\x1b[31m\a\xff\n", "oops")
	for _, user := range []string{"alice", "otto"} {
		c.as(user).get("/jobs/0").linksTo("jobs/0/output?stream=stderr#end")
		c.as(user).get("/jobs/0/output").says(`<script>secret</script>\x07\xff`, "Following", "head:/home/alice/job.o0").omits("<script>secret", "Earlier", "Later")
	}
	for _, other := range []*cluster{c, c.fromAfar(), c.as("bob"), c.as("cora")} {
		other.answers(http.StatusForbidden, "GET", "/jobs/0/output").omits("secret", "job.o0")
	}
	c.as("cora").get("/jobs/0").omits("/output")
	alice := c.as("alice")
	alice.get("/jobs/0/output?stream=stderr").says("oops", "job.e0")
	alice.get("/jobs/1%5B1%5D/output").says("secret", "job.o1-1")
	alice.get("/jobs/1/output").says("name an element")
	alice.get("/jobs/3/output").says("has not run", "/long /<i>way /down").omits("<i>way")
	c.as("bob").get("/jobs/2/output").says("/home/bob/slurm-2.out")
	for _, place := range []string{"from=-1", "before=x", "from=1&before=2", "from=99999999999999999999"} {
		alice.answers(http.StatusBadRequest, "GET", "/jobs/0/output?"+place)
	}
	alice.get("/jobs/0/output?from=5000").says("There is nothing here")

	c.end(job.NewID(0), exitCode(0))
	c.as("alice").get("/jobs/0/output").says("secret").omits("Following")
	c.as("otto").get("/jobs/0/output").says("delivered to head:/home/alice/job.o0").omits("secret")
}

func TestLongOutputIsPagedWithoutGapOrRepeat(t *testing.T) {
	var written strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&written, "größe", i)
	}
	written.WriteString(strings.Repeat("語", outputAtOnce))
	c := writing(t)
	c.site.Dial = momWith(written.String(), "")
	shown := regexp.MustCompile(`(?s)<pre class="output">\n(.*)</pre>`)
	for first, direction := range map[string]string{"": "prev", "?from=0": "next"} {
		onward := regexp.MustCompile(`rel="` + direction + `" href="([^"#]*)`)
		var all string
		for next := []string{"", first}; next != nil; {
			body := c.as("alice").get("/jobs/0/output" + html.UnescapeString(next[1])).Body.String()
			if text := shown.FindStringSubmatch(body)[1]; direction == "next" {
				all += text
			} else {
				all = text + all
			}
			next = onward.FindStringSubmatch(body)
		}
		if all != written.String() {
			t.Errorf("going to the %s page shows %d bytes of %d", direction, len(all), written.Len())
		}
	}
}

// A mom of the first release sends everything from the offset on, however much that is.
func TestAFloodFromAnOlderMomIsCutShort(t *testing.T) {
	c := writing(t)
	c.site.Dial = momThat(func(conn *link.Conn, _ link.Open) {
		for link.Send(conn, api.OutputPiece{Data: bytes.Repeat([]byte("y\n"), 24<<10)}) == nil {
		}
	})
	c.as("alice").get("/jobs/0/output").says("Bytes 0 to 65,536", "Later").omits("Following")
}

func TestASilentNodeHoldsNobodyElse(t *testing.T) {
	c := writing(t)
	asked := make(chan struct{})
	c.site.Dial = func(ctx context.Context, host string, open link.Open) (net.Conn, error) {
		if open.Job != job.NewID(0) {
			return momWith("poem", "")(ctx, host, open)
		}
		return momThat(func(conn *link.Conn, _ link.Open) {
			asked <- struct{}{}
			_, _ = conn.Line(1) // until the server hangs up
		})(ctx, host, open)
	}
	alice := c.as("alice")
	ctx, giveUp := context.WithCancel(t.Context())
	var reads sync.WaitGroup
	for range maxReadsEach {
		reads.Go(func() {
			p := page{t, httptest.NewRecorder()}
			c.site.ServeHTTP(p.ResponseRecorder, visitor.With(httptest.NewRequestWithContext(ctx, "GET", "/jobs/0/output", nil), alice.visitor))
			p.says("does not answer", "job.o0")
		})
		<-asked
	}
	alice.answers(http.StatusTooManyRequests, "GET", "/jobs/0/output")
	alice.get("/my")
	c.as("bob").get("/jobs/2/output").says("poem")
	giveUp()
	reads.Wait()
	alice.get("/jobs/1%5B1%5D/output").says("poem")
}
