package transfer

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
)

var me = asuser.Identity{User: account.User{UID: uint32(os.Getuid())}, GID: uint32(os.Getgid())}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s has %d bytes, %.60q (%v); want %d, %.60q", path, len(got), got, err, len(want), want)
	}
}

// delivery is that of a job which starts now.
func delivery(path, text string) *Delivery {
	before := look(path).Mark
	return &Delivery{
		Output: Output{Path: []byte(path), Mode: 0o600, ID: rand.Text()}, Content: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))),
		Outdated: func(f Found) bool { return f.Mark == before }, Note: func(Position) {},
	}
}

func deliver(d *Delivery) error {
	p := Local(me)
	defer p.Close()
	_, err := p.Deliver(d)
	return err
}

func lines(name string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, name, i)
	}
	return text.String()
}

func TestDeliveriesAtOnceStayWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	write(t, path, "old\n")
	deliveries := map[string]*Delivery{}
	for _, name := range []string{"a", "b", "c", "d"} {
		text := lines(name, 100_000)
		deliveries[text] = delivery(path, text)
	}
	var all sync.WaitGroup
	for _, d := range deliveries {
		all.Go(func() {
			if err := deliver(d); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	got, err := os.ReadFile(path)
	check(t, err)
	rest := string(got)
	for text := range deliveries {
		before, after, found := strings.Cut(rest, text)
		if !found {
			t.Fatalf("the output of %.1s is not there in one piece", text)
		}
		rest = before + after
	}
	if rest != "" {
		t.Errorf("the file also has %.40q", rest)
	}
}

// breaking is a connection that breaks after so many bytes.
type breaking struct {
	net.Conn
	left int
}

func (b *breaking) Write(p []byte) (int, error) {
	n, err := b.Conn.Write(p[:min(len(p), b.left)])
	b.left -= n
	if n < len(p) {
		b.Close()
		return n, io.ErrClosedPipe
	}
	return n, err
}

func TestBrokenDeliveryResumesAmongOthers(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "out"), lines("job a", 100_000)
	write(t, path, "old\n")
	a, others := delivery(path, text), []*Delivery{delivery(path, "job b\n"), delivery(path, "job b\n")}
	for _, other := range others {
		near, far := net.Pipe()
		go Serve(far, me)
		if _, err := Remote(&breaking{near, piece + 1000}).Deliver(a); err == nil {
			t.Fatal("the connection did not break")
		}
		check(t, deliver(other))
	}
	check(t, deliver(a))
	check(t, deliver(a))
	got, err := os.ReadFile(path)
	check(t, err)
	if strings.Count(string(got), "\njob b\n") != 2 || strings.ReplaceAll(string(got), "job b\n", "") != text {
		t.Errorf("the file has %d bytes, want %d and each line once", len(got), len(text)+12)
	}
}

// Wherever a delivery breaks, the file gets each job's lines once, though they are all the same.
func TestBrokenDeliveryAmongIdenticalLines(t *testing.T) {
	text := strings.Repeat("same\n", piece/2)
	for _, sent := range []int{piece / 2, piece + 1000, 2*piece + 1000} {
		for _, other := range []string{"nobody", "a delivery", "a script"} {
			path := filepath.Join(t.TempDir(), "out")
			a, b := delivery(path, text), delivery(path, text)
			near, far := net.Pipe()
			var served sync.WaitGroup
			served.Go(func() { Serve(far, me) })
			if _, err := Remote(&breaking{near, sent}).Deliver(a); err == nil {
				t.Fatal("the connection did not break")
			}
			served.Wait()
			want := text + text
			switch other {
			case "a delivery":
				check(t, deliver(b))
			case "a script":
				add(t, path, text)
			default:
				want = text
			}
			check(t, deliver(a))
			check(t, deliver(a))
			holds(t, path, want)
			if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
				t.Errorf("the folder has %v", left)
			}
		}
	}
}

func add(t *testing.T, path, text string) {
	t.Helper()
	f, err := openOutput(path, 0o600)
	check(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	check(t, err)
}

func TestDeliveryThatDiedInAWrite(t *testing.T) {
	for _, byAnother := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "out")
		d := delivery(path, "one\ntwo\n")
		d.Begun = &Position{}
		left := &claims{path: claimsPath(path), mode: 0o600}
		died := func() { left.set(claim{By: d.ID, Writing: 8}) }
		want := "one\ntwo\n"
		if byAnother {
			died()
			time.Sleep(3 * fineTick) // for a later ctime
			add(t, path, "one\n")
			want = "one\n" + want
		} else {
			add(t, path, "one\n")
			died()
		}
		left.close()
		check(t, deliver(d))
		holds(t, path, want)
		if (d.Repeated > 0) != byAnother {
			t.Errorf("%d bytes count as repeated", d.Repeated)
		}
	}
}

func TestTornLineIsNotGluedToAnothers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	a, b := delivery(path, "one\ntwo\n"), delivery(path, "other\n")
	a.Begun = &Position{}
	add(t, path, "one\ntw")
	left := &claims{path: claimsPath(path), mode: 0o600}
	left.set(claim{By: a.ID, Writing: 8})
	left.close()
	check(t, deliver(b))
	check(t, deliver(a))
	holds(t, path, "one\ntw\nother\ntwo\n")
}

func TestFileInUseIsNotEmptied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	write(t, path, "old\n")
	first, err := OpenInPlace(path, 0o600, look(path).Mark)
	check(t, err)
	defer first.Close()
	_, err = first.WriteString("first\n")
	check(t, err)

	second, err := OpenInPlace(path, 0o600, look(path).Mark)
	check(t, err)
	check(t, second.Close())
	check(t, deliver(delivery(path, "third\n")))
	holds(t, path, "first\nthird\n")

	check(t, first.Close())
	check(t, deliver(delivery(path, "later\n")))
	holds(t, path, "later\n")
}

func TestDeliveryWaitsForALease(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	write(t, path, "old\n")
	f, err := os.Open(path)
	check(t, err)
	defer f.Close()
	recalled := make(chan os.Signal, 1)
	signal.Notify(recalled, unix.SIGIO)
	defer signal.Stop(recalled)
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		t.Skipf("no leases here: %v", err)
	}
	go func() {
		<-recalled
		f.Close()
	}()
	check(t, deliver(delivery(path, "new\n")))
	holds(t, path, "new\n")
}

func TestDeliveryToAMomOfTheFirstRelease(t *testing.T) {
	near, far := net.Pipe()
	go func() {
		for c := link.NewConn(far); ; {
			r, err := link.Receive[request](c, maxLine)
			r.Look, r.Hold = nil, nil
			if err != nil || answer(c, r, nil) != nil {
				return
			}
		}
	}()
	p, path := Remote(near), filepath.Join(t.TempDir(), "out")
	defer p.Close()
	write(t, path, "old\n")
	for _, text := range []string{"stdout\n", "stderr\n"} {
		_, err := p.Deliver(delivery(path, text))
		check(t, err)
	}
	holds(t, path, "stdout\nstderr\n")
}
