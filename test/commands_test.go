package test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const patience = time.Minute

// commands are those that README.md describes.
func commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"cluster": cluster,
		"await":   await,
		"status":  status,
		"crash":   crash,
		"freeze":  func(ts *testscript.TestScript, _ bool, args []string) { signalDaemon(ts, args[0], syscall.SIGSTOP) },
		"thaw":    func(ts *testscript.TestScript, _ bool, args []string) { signalDaemon(ts, args[0], syscall.SIGCONT) },
	}
}

type clusterKey struct{}

type localCluster struct {
	env  *testscript.Env
	stop func()
}

func cluster(ts *testscript.TestScript, _ bool, args []string) {
	c := ts.Value(clusterKey{}).(*localCluster)
	if len(args) == 1 && args[0] == "stop" {
		c.stop()
		return
	}
	argv := []string{"local", "--state", ts.Getenv("STATE")}
	if len(args) == 1 {
		argv = append(argv, "-c", args[0])
	} else if _, err := os.Stat(ts.MkAbs("cluster")); err == nil {
		argv = append(argv, "-c", "cluster")
	}
	// The cluster lasts until the command's stdin closes, so it ends even if this process is killed.
	cmd := exec.Command(filepath.Join(bin, "torsion"), append(argv, "--", "sh", "-c", `echo "$TORSION_SOCKET"; exec cat`)...)
	var chatter bytes.Buffer
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), &chatter
	cmd.Env = append([]string(nil), c.env.Vars...)
	cmd.Env = append(cmd.Env, "PATH="+ts.Getenv("PATH"))
	stdin, err := cmd.StdinPipe()
	ts.Check(err)
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	c.stop = func() {
		if cmd.ProcessState != nil {
			return
		}
		stdin.Close()
		ts.Logf("torsion local: %v\n%s", cmd.Wait(), &chatter)
		logs, _ := filepath.Glob(filepath.Join(ts.Getenv("STATE"), "nodes", "*", "mom.log"))
		for _, path := range append(logs, filepath.Join(ts.Getenv("STATE"), "server.log")) {
			text, _ := os.ReadFile(path)
			if fault := regexp.MustCompile(`(?s)(panic[: ]|WARNING: DATA RACE).{0,1000}.{0,1000}.{0,1000}`).Find(text); fault != nil {
				defer c.env.T().Fatal(path, "\n", string(fault))
			} else if bytes.Contains(text, []byte(`"level":"error"`)) {
				c.env.T().Log(path, "\n", string(text[max(0, len(text)-4000):]))
			}
		}
	}
	ts.Defer(c.stop)
	socket, err := bufio.NewReader(stdout).ReadString('\n')
	if errors.Is(err, io.EOF) {
		c.stop()
		ts.Fatalf("the cluster did not start")
	}
	ts.Setenv("TORSION_SOCKET", strings.TrimSpace(socket))
}

func eventually(ts *testscript.TestScript, what func() string, holds func() bool) {
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting: %s", what())
		}
		time.Sleep(pause)
	}
}

func await(ts *testscript.TestScript, absent bool, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	var stdout, stderr bytes.Buffer
	eventually(ts, func() string { return "the last output was\n" + stdout.String() + stderr.String() }, func() bool {
		stdout.Reset()
		stderr.Reset()
		// Not ts.Exec, which would log every try. env looks the command up on the script's PATH.
		cmd := exec.Command("env", args[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), &stdout, &stderr
		for _, name := range []string{"PATH", "HOME", "TMPDIR", "TZ", "WORK", "STATE", "USER", "HOST", "TORSION_SOCKET"} {
			if value := ts.Getenv(name); value != "" {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
		_ = cmd.Run() // only the output counts
		return absent != (pattern.Match(stdout.Bytes()) || pattern.Match(stderr.Bytes()))
	})
	_, _ = ts.Stdout().Write(stdout.Bytes())
	_, _ = ts.Stderr().Write(stderr.Bytes())
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func daemonPID(ts *testscript.TestScript, name string) int {
	path := filepath.Join(ts.Getenv("STATE"), "nodes", name, "mom.pid")
	if name == "server" {
		path = filepath.Join(ts.Getenv("STATE"), "server.pid")
	}
	pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(path)))
	ts.Check(err)
	return pid
}

func signalDaemon(ts *testscript.TestScript, name string, signal syscall.Signal) int {
	pid := daemonPID(ts, name)
	ts.Check(syscall.Kill(pid, signal))
	return pid
}

func crash(ts *testscript.TestScript, _ bool, args []string) {
	old := signalDaemon(ts, args[0], syscall.SIGKILL)
	eventually(ts, func() string { return args[0] + " was not started again" }, func() bool { return daemonPID(ts, args[0]) != old })
}
