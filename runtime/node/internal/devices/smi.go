package devices

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// smiTimeout is generous: without persistence mode, nvidia-smi first starts each GPU.
const smiTimeout = time.Minute

// killGrace is how long a killed one may take to end.
const killGrace = 2 * time.Second

var errNoAnswer = errors.New("nvidia-smi does not answer")

// stuck has the programs of which a run has been killed but has not ended. One that
// waits in the driver cannot be killed, and more runs would only pile up behind it.
var stuck sync.Map

// smi runs nvidia-smi, and returns in time even if that never does.
func (h Host) smi(ctx context.Context, args ...string) ([]byte, error) {
	program := cmp.Or(h.SMI, "nvidia-smi")
	if _, found := stuck.Load(program); found {
		return nil, errNoAnswer
	}
	ctx, cancel := context.WithTimeout(ctx, smiTimeout)
	defer cancel()
	var out, complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout = &out
	cmd.Stderr = &complaints
	cmd.WaitDelay = time.Second
	// It may be a site's script, with children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	unkillable := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(killGrace, func() { close(unkillable) }) })()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var err error
	ended := make(chan struct{})
	go func() {
		err = cmd.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		switch {
		case err == nil:
			return out.Bytes(), nil
		case ctx.Err() != nil:
			return nil, errNoAnswer
		}
		said, _, _ := strings.Cut(strings.TrimSpace(complaints.String()+out.String()), "\n")
		return nil, fmt.Errorf("nvidia-smi: %w: %.200s", err, said)
	case <-unkillable:
		stuck.Store(program, true)
		go func() {
			<-ended
			stuck.Delete(program)
		}()
		return nil, errNoAnswer
	}
}

// smiGPU is a GPU in the report of nvidia-smi -q -x.
type smiGPU struct {
	PCI       string        `xml:"id,attr"`
	Model     string        `xml:"product_name"`
	UUID      string        `xml:"uuid"`
	Minor     string        `xml:"minor_number"`
	MIGMode   string        `xml:"mig_mode>current_mig"`
	Instances []smiInstance `xml:"mig_devices>mig_device"`
	Mem       string        `xml:"fb_memory_usage>total"`
}

type smiInstance struct {
	Index   int    `xml:"index"`
	GPU     int    `xml:"gpu_instance_id"`
	Compute int    `xml:"compute_instance_id"`
	Mem     string `xml:"fb_memory_usage>total"`
	MemUsed string `xml:"fb_memory_usage>used"`
}

// migID is a MIG instance within its GPU.
type migID struct{ gpu, compute int }

func (i smiInstance) id() migID { return migID{i.GPU, i.Compute} }

func (h Host) smiReport(ctx context.Context) ([]smiGPU, error) {
	text, err := h.smi(ctx, "-q", "-x")
	if err != nil {
		return nil, err
	}
	return parseReport(text)
}

func parseReport(text []byte) ([]smiGPU, error) {
	var report struct {
		GPUs []smiGPU `xml:"gpu"`
	}
	processList := regexp.MustCompile(`(?s)<processes>.*?</processes>`)
	// The report names users' processes, whose names need not be valid in XML.
	printable := bytes.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return ' '
		}
		return c
	}, processList.ReplaceAll(text, nil))
	if err := xml.Unmarshal(printable, &report); err != nil {
		return nil, fmt.Errorf("read the report of nvidia-smi: %w", err)
	}
	return report.GPUs, nil
}

// mebibytes reads "40960 MiB" or "40960" as bytes. "N/A" and the like are 0.
func mebibytes(text string) int64 {
	n, _ := strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(text), " MiB"), 10, 32)
	return int64(n) << 20
}

// migName is what only nvidia-smi -L says of a MIG instance.
type migName struct{ profile, uuid string }

// migPlace is a GPU's UUID and the index of an instance on it.
type migPlace struct {
	parent string
	index  int
}

func parseList(text string) map[migPlace]migName {
	listedGPU := regexp.MustCompile(`^GPU \d+: .*\(UUID: (\S+)\)`)
	listedInstance := regexp.MustCompile(`^\s+MIG (\S+)\s+Device\s+(\d+): \(UUID: (\S+)\)`)
	names := map[migPlace]migName{}
	parent := ""
	for line := range strings.Lines(text) {
		if m := listedGPU.FindStringSubmatch(line); m != nil {
			parent = m[1]
		}
		if m := listedInstance.FindStringSubmatch(line); m != nil {
			index, _ := strconv.Atoi(m[2]) // they are digits
			names[migPlace{parent, index}] = migName{profile: m[1], uuid: m[3]}
		}
	}
	return names
}
