// Package login lets a user's SSH login into a job of theirs on this node. It asks the
// supervisors directly, so it works while the mom or the server is away.
package login

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	answerWait = 10 * time.Second
	maxAnswer  = 64 << 10
)

// ErrNoJob is a user who has no job on the node.
var ErrNoJob = errors.New("you have no job running here")

// Admit returns nil if one of the user's jobs among the run folders takes the login. If sshd is
// not 0, that process joins the job. The job that started last is asked first.
func Admit(runs, user string, sshd int) error {
	orders, err := ordersOf(runs, user)
	if err != nil {
		return err
	}
	var first error
	for _, o := range orders {
		refusal := ask(o, runfolder.Login{PID: sshd})
		if refusal == "" {
			return nil
		}
		first = cmp.Or(first, fmt.Errorf("your job %s %s", o.Job.ID.On(o.Server), refusal))
	}
	return cmp.Or(first, ErrNoJob)
}

func ordersOf(runs, user string) ([]*runfolder.Order, error) {
	entries, err := os.ReadDir(runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var orders []*runfolder.Order
	for _, entry := range entries {
		folder := runfolder.Folder(filepath.Join(runs, entry.Name()))
		if _, _, ok := folder.Attempt(); !ok || !folder.Live() {
			continue
		}
		o, err := folder.Order()
		if err == nil { // it may have just been removed
			orders = append(orders, o)
		}
	}
	// A directory may know one user by several names, as Active Directory does.
	uid, err := account.UIDOf(user)
	known := err == nil
	orders = slices.DeleteFunc(orders, func(o *runfolder.Order) bool {
		return o.User.Name != user && (!known || o.User.UID != uid)
	})
	slices.SortFunc(orders, func(a, b *runfolder.Order) int {
		return cmp.Or(b.Job.Attempt.Started.Compare(a.Job.Attempt.Started), cmp.Compare(b.Job.ID.Number(), a.Job.ID.Number()))
	})
	return orders, nil
}

// ask returns the job's refusal, if any.
func ask(o *runfolder.Order, l runfolder.Login) string {
	if !o.Joinable {
		return "began before this node was upgraded, and cannot take a login"
	}
	c, err := o.Folder.Dial(runfolder.Request{Login: &l})
	if err != nil {
		return "has ended"
	}
	defer c.Close()
	_ = c.SetReadDeadline(time.Now().Add(answerWait)) // the read reports a closed connection
	answer, err := link.Receive[runfolder.LoginAnswer](c, maxAnswer)
	if err != nil {
		return "does not answer"
	}
	return answer.Refusal
}
