package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Client{Patience: time.Minute, Dial: func(context.Context) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}}
}

func TestCallIsRepeatedWithOneKeyUntilAnswered(t *testing.T) {
	keys := make(chan string, 4)
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get(KeyHeader)
		switch len(keys) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			fmt.Fprint(w, `{"id":"4`)
		case 3:
			http.Error(w, fmt.Sprintf(`{"code":%d}`, int(Busy)), http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, `{"id":"42","server":"lab"}`)
		}
	})
	receipt, err := c.Submit(t.Context(), &Submission{})
	if err != nil || receipt.ID.On(receipt.Server) != "42.lab" {
		t.Fatalf("got %v, %v", receipt, err)
	}
	for first := <-keys; len(keys) > 0; {
		if key := <-keys; key != first || key == "" {
			t.Fatalf("keys %q and %q", first, key)
		}
	}
}

func TestRefusalIsFinal(t *testing.T) {
	var calls atomic.Int32
	c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		http.Error(w, `{"code":15001,"cause":"cannot locate job 9.lab"}`, http.StatusNotFound)
	})
	var refusal *Error
	if err := c.Delete(t.Context(), "9", Deletion{}); !errors.As(err, &refusal) || refusal.ExitStatus() != 153 || calls.Load() != 1 {
		t.Fatalf("got %v after %d calls", err, calls.Load())
	}
}
