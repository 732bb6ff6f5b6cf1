package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

// TestTerminal runs scripts with one more command, which is a user at a terminal:
//
//	terminal run COMMAND...   terminal type GO-STRING   terminal shows REGEXP
//	terminal resize ROWS COLUMNS   terminal kill   terminal exits STATUS
func TestTerminal(t *testing.T) {
	t.Parallel()
	cmds := commands()
	cmds["terminal"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Value(screenKey{}).(*screen).do(ts, args[0], args[1:])
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/node/terminal", Cmds: cmds, Setup: func(env *testscript.Env) error {
		env.Values[screenKey{}] = new(screen)
		return setUp(env)
	}})
}

type screenKey struct{}

type screen struct {
	cmd    *exec.Cmd
	master *os.File

	mu     sync.Mutex
	unread []byte
}

func (s *screen) do(ts *testscript.TestScript, verb string, args []string) {
	number := func(i int) int {
		n, err := strconv.Atoi(args[i])
		ts.Check(err)
		return n
	}
	switch verb {
	case "run":
		s.run(ts, args)
	case "type":
		keys, err := strconv.Unquote(`"` + args[0] + `"`)
		ts.Check(err)
		_, err = s.master.WriteString(keys)
		ts.Check(err)
	case "shows":
		s.shows(ts, regexp.MustCompile(args[0]))
	case "resize":
		ts.Check(pty.Setsize(s.master, &pty.Winsize{Rows: uint16(number(0)), Cols: uint16(number(1))}))
	case "kill":
		ts.Check(s.cmd.Process.Kill())
	case "exits":
		if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != number(0) {
			ts.Fatalf("it ended with %v", err)
		}
	default:
		ts.Fatalf("no verb %q", verb)
	}
}

func (s *screen) run(ts *testscript.TestScript, argv []string) {
	cmd := exec.Command(filepath.Join(bin, argv[0]), argv[1:]...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"TERM=vt100", "TORSION_SOCKET=" + ts.Getenv("TORSION_SOCKET")}
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	ts.Check(err)
	ts.Defer(func() {
		_ = cmd.Process.Kill() // as a rule it has exited
		master.Close()
	})
	s.cmd, s.master = cmd, master
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.unread = append(s.unread, buffer[:n]...)
			s.mu.Unlock()
		}
	}()
}

func (s *screen) shows(ts *testscript.TestScript, pattern *regexp.Regexp) {
	var seen string
	eventually(ts, func() string { return "the screen shows\n" + seen }, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		seen = string(s.unread)
		match := pattern.FindIndex(s.unread)
		if match != nil {
			s.unread = s.unread[match[1]:]
		}
		return match != nil
	})
}
