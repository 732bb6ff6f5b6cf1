package web

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
)

// unread is the connection of a client that takes no answer until it is let go.
type unread struct {
	*httptest.ResponseRecorder
	stalled func()
	letGo   <-chan struct{}
}

func (u unread) Write(data []byte) (int, error) {
	u.stalled()
	<-u.letGo
	return len(data), nil
}

func TestClientsThatReadNothingHoldNoPageAndNoScrape(t *testing.T) {
	c := mixed(t, "")
	letGo := make(chan struct{})
	var clients, stalled sync.WaitGroup
	for _, path := range everyPage {
		for range 5 {
			stalled.Add(1)
			w := unread{httptest.NewRecorder(), sync.OnceFunc(stalled.Done), letGo}
			clients.Go(func() { c.site.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)) })
		}
	}
	stalled.Wait()
	defer clients.Wait()
	defer close(letGo)
	for _, path := range everyPage {
		c.get(path)
	}
}

func TestAVisitorWhoFillsALaneIsAloneRefused(t *testing.T) { synctest.Test(t, fillALane) }

func fillALane(t *testing.T) {
	l := newLane()
	from := func(address string) *http.Request {
		who := visitor.Visitor{Origin: visitor.Origin{Network: visitor.NetworkOf(address)}}
		return visitor.With(httptest.NewRequest(http.MethodGet, "/", nil), who)
	}
	letGo, ended := make(chan struct{}), make(chan error)
	visit := func(address string) {
		ended <- l.inTurn(from(address), func() error {
			<-letGo
			return nil
		})
	}
	for range maxQueued + 1 {
		go visit("192.0.2.7")
	}
	if <-ended == nil {
		t.Error("the request beyond the limit is not refused")
	}
	go visit("192.0.2.8")
	synctest.Wait()
	close(letGo)
	for range maxQueued + 1 {
		must(t, <-ended)
	}
}
