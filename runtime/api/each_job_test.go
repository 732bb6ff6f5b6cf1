package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAListingCutAnywhereIsReadOnce(t *testing.T) {
	t.Parallel()
	var whole strings.Builder
	rows := []JobRow{{ID: job.NewID(1)}, {ID: job.NewID(2).Array()}, {ID: job.NewID(2).Element(0)}}
	if err := WriteListing(&whole, "lab", time.Now(), slices.Values(rows)); err != nil {
		t.Fatal(err)
	}
	for cut := range whole.Len() {
		answer := whole.String()[:cut]
		c := &Client{Patience: time.Minute, Dial: func(context.Context) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func(body string) {
				defer theirs.Close()
				request := textproto.NewReader(bufio.NewReader(theirs))
				_, _ = request.ReadLine()
				_, _ = request.ReadMIMEHeader()
				_, _ = io.WriteString(theirs, "HTTP/1.0 200 OK\r\n\r\n"+body)
			}(answer)
			answer = whole.String()
			return ours, nil
		}}
		t.Run(fmt.Sprint(cut), func(t *testing.T) {
			t.Parallel()
			var ids []string
			err := c.EachJobRow(t.Context(), JobQuery{}, func(l Listed[JobRow]) { ids = append(ids, l.Job.ID.On(l.Server)) })
			if got := strings.Join(ids, " "); err != nil || got != "1.lab 2[].lab 2[0].lab" {
				t.Errorf("read %s, %v", got, err)
			}
		})
	}
}

// A pager may be left for hours between two breaks.
func TestAListingThatGetsFurtherIsNeverGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rows := []JobRow{{ID: job.NewID(1)}, {ID: job.NewID(2)}, {ID: job.NewID(3)}}
		var whole strings.Builder
		if err := WriteListing(&whole, "lab", time.Now(), slices.Values(rows)); err != nil {
			t.Fatal(err)
		}
		lines, tries := strings.SplitAfter(whole.String(), "\n"), 0
		c := &Client{Patience: time.Second, Dial: func(context.Context) (net.Conn, error) {
			ours, theirs := net.Pipe()
			tries++
			go func(body string) {
				defer theirs.Close()
				_, _ = theirs.Read(make([]byte, 4096))
				_, _ = io.WriteString(theirs, "HTTP/1.0 200 OK\r\n\r\n"+body)
			}(strings.Join(lines[:tries], ""))
			return ours, nil
		}}
		read := 0
		err := c.EachJobRow(t.Context(), JobQuery{}, func(Listed[JobRow]) {
			read++
			time.Sleep(time.Hour)
		})
		if err != nil || read != len(rows) {
			t.Errorf("read %d jobs in %d tries: %v", read, tries, err)
		}
	})
}
