package httpapi_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestOnlyTheOwnerAttaches(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	for _, user := range []string{"bob", "otto", "mia", "root"} {
		_, err := r.As(user, "admin").Attach(t.Context(), "0", api.Attachment{ID: "x", Attempt: 1})
		if !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("%s got %v", user, err)
		}
	}
	_, err := r.Root.Attach(t.Context(), "0", api.Attachment{ID: "x", Attempt: 1})
	if !headtest.RefusedWith(err, api.Unauthorized) {
		t.Errorf("the server's root got %v", err)
	}
	_, err = r.As("alice", "login").Attach(t.Context(), "0", api.Attachment{ID: "x", Attempt: 2})
	if !headtest.RefusedWith(err, api.BadState) {
		t.Errorf("a call for another run got %v", err)
	}
}
