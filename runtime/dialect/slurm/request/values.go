package request

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// echoed also hands an option's text to the job in a variable.
func (r *Request) echoed(variable string, set func(string) error) func(string) error {
	return func(text string) error {
		r.echoes[variable] = text
		if len(variable)+len(text) >= job.MaxVariable {
			delete(r.echoes, variable)
		}
		return set(text)
	}
}

func parseCount(text string, least int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > resource.MaxCount {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, resource.MaxCount)
	}
	return n, nil
}

func count(to *int) func(string) error {
	return func(text string) (err error) {
		*to, err = parseCount(text, 1)
		return err
	}
}

func (r *Request) setNodes(text string) (err error) {
	least, most, isRange := strings.Cut(text, "-")
	if !isRange {
		most = least
	}
	if r.Nodes, err = parseCount(least, 1); err != nil {
		return err
	}
	r.MaxNodes, err = parseCount(most, r.Nodes)
	return err
}

func (r *Request) memory(name string, per Unit) func(string) error {
	return func(text string) (err error) {
		if r.memoryOption != "" && r.memoryOption != name {
			return errors.New("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive")
		}
		r.memoryOption = name
		r.Memory.Per = per
		r.Memory.Bytes, err = slurm.ParseSize(text)
		if r.Memory.Bytes == 0 {
			r.Memory.Per = PerNode
		}
		return err
	}
}

// gpus reads N or TYPE:N.
func (r *Request) gpus(to *int) func(string) error {
	return func(text string) (err error) {
		if strings.Contains(text, ",") {
			return &getopt.Unsupported{Advice: "it may name only one type of GPU"}
		}
		gpuType, number, typed := strings.Cut(text, ":")
		if !typed {
			gpuType, number = "", text
		}
		*to, err = parseCount(number, 0)
		r.GPUType = ""
		if err == nil && typed && *to > 0 {
			r.GPUType, err = resource.ParseGPUType(gpuType)
		}
		return err
	}
}

func (r *Request) setGres(text string) error {
	r.GPUsPerNode = 0
	r.GPUType = ""
	r.Given.Resources.Gres = ""
	if strings.EqualFold(text, "none") {
		return nil
	}
	var others, gpus []string
	for item := range strings.SplitSeq(text, ",") {
		name, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/"), ":")
		switch {
		case name != "gpu":
			others = append(others, strings.TrimSuffix(name+":"+rest, ":"))
		case rest == "":
			gpus = append(gpus, "1")
		case !strings.Contains(rest, ":") && strings.Trim(rest, "0123456789") != "":
			gpus = append(gpus, rest+":1")
		default:
			gpus = append(gpus, rest)
		}
	}
	if gpus != nil {
		if err := r.gpus(&r.GPUsPerNode)(strings.Join(gpus, ",")); err != nil {
			return err
		}
	}
	return r.Given.Resources.Set("gres", strings.Join(others, "%"))
}

// hosts reads a list, or the file that a value with a slash names.
func hosts(to *hostlist.List, isFile bool) func(string) error {
	return func(text string) (err error) {
		if isFile || strings.Contains(text, "/") {
			if text, err = readHosts(text); err != nil {
				return err
			}
		}
		names, err := hostlist.List(strings.Join(strings.Fields(text), ",")).Names()
		*to = hostlist.List(strings.Join(hostlist.Fold(names), ","))
		return err
	}
}

// ReadFile reads a file that an option names, such as a list of hosts, and refuses one over limit bytes.
func ReadFile(path string, limit int) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return string(text), err
}

func readHosts(path string) (string, error) {
	content, err := ReadFile(path, 8<<20)
	if err != nil {
		return "", err
	}
	var plain, patterns []string
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if strings.ContainsAny(line, "[,") {
			patterns = append(patterns, line)
		} else {
			plain = append(plain, strings.Fields(line)...)
		}
	}
	return strings.Join(append(patterns, hostlist.Fold(plain)...), " "), err
}

func (r *Request) setExclusive(text string) error {
	r.WholeNodes = text == "" || text == "exclusive"
	r.Given.Exclusive = r.WholeNodes
	r.Given.Resources.NodeAccess = ""
	if text == "user" {
		r.Given.Resources.NodeAccess = "singleuser"
	} else if !r.WholeNodes {
		return &getopt.Unsupported{Advice: "its value may only be user"}
	}
	return nil
}

func (r *Request) setDistribution(text string) error {
	r.Distribution = text
	method := text[:strings.IndexAny(text+":", ":,=")]
	if !slices.Contains([]string{"block", "cyclic", "plane", "arbitrary", "*"}, strings.ToLower(method)) {
		return fmt.Errorf("%.40q is not block, cyclic, plane or arbitrary", text)
	}
	return nil
}

func (r *Request) setArray(text string) (err error) {
	s := &r.Given
	indices, limit, _ := strings.Cut(strings.Trim(text, "[]"), "%")
	s.Indices, err = idset.ParseSteps(strings.TrimSuffix(indices, "]"))
	s.SlotLimit = nil
	if err == nil && s.Indices.IsZero() {
		return errors.New("there are no indices")
	}
	if err != nil || limit == "" {
		return err
	}
	n, err := parseCount(limit, 0)
	if n > 0 {
		s.SlotLimit = &n
	}
	return err
}

// SetOpenMode reads --open-mode.
func (r *Request) SetOpenMode(text string) error {
	text = strings.ToLower(text)
	if text == "" || !strings.HasPrefix("append", text) && !strings.HasPrefix("truncate", text) {
		return errors.New("it is append or truncate")
	}
	r.Append = text[0] == 'a'
	r.echoes["SLURM_OPEN_MODE"] = text[:1]
	return nil
}

func (r *Request) setSignal(text string) error {
	w := job.Warning{Before: 60, To: job.ToTasks}
	if prefix, rest, found := strings.Cut(text, ":"); found {
		if !strings.EqualFold(prefix, "B") {
			return &getopt.Unsupported{Advice: "its prefix may only be B:"}
		}
		w.To, text = job.ToScript, rest
	}
	name, seconds, timed := strings.Cut(text, "@")
	if timed {
		n, err := strconv.ParseUint(seconds, 10, 16)
		if err != nil {
			return fmt.Errorf("%.40q is not a number of seconds up to 65535", seconds)
		}
		w.Before = resource.Duration(n)
	}
	w.Signal, _ = job.SignalNumber(name)
	if w.Signal < 1 || (job.Options{Warning: w}).Check() != nil {
		return fmt.Errorf("%.40q is not a signal such as USR1", name)
	}
	r.Given.Warning = w
	return nil
}

// setMailType adds to the events named before.
func (r *Request) setMailType(text string) error {
	points := strings.TrimPrefix(r.Given.MailPoints, "n")
	for event := range strings.SplitSeq(strings.ToUpper(text), ",") {
		switch event {
		case "NONE":
			points = ""
		case "BEGIN":
			points += "b"
		case "END":
			points += "ae"
		case "FAIL":
			points += "af"
		case "REQUEUE", "INVALID_DEPEND", "TIME_LIMIT":
			points += "a"
		case "ALL":
			points += "abe"
		case "STAGE_OUT": // there are no burst buffers
		case "ARRAY_TASKS":
			points += "j"
		case "TIME_LIMIT_50":
			points += "5"
		case "TIME_LIMIT_80":
			points += "8"
		case "TIME_LIMIT_90":
			points += "9"
		default:
			return fmt.Errorf("%.40q is not BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, TIME_LIMIT_50, _80, _90, ARRAY_TASKS, ALL or NONE", event)
		}
	}
	letters := []byte(points)
	slices.Sort(letters)
	r.Given.MailPoints = string(slices.Compact(letters))
	if points == "" {
		r.Given.MailPoints = "n"
	}
	return nil
}

func (r *Request) setMailUser(text string) error {
	r.Given.MailUsers = strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(",<> ", c) })
	return job.Options{MailUsers: r.Given.MailUsers}.Check()
}

// The bounds of a job's own priority.
const (
	leastPriority = -1024
	mostPriority  = 1023
)

func (r *Request) setNice(text string) error {
	if text == "" {
		text = "100"
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number", text)
	}
	r.Given.Priority = new(int(min(max(-n, leastPriority), mostPriority)))
	return nil
}

func (r *Request) setPriority(text string) error {
	n, err := strconv.Atoi(text)
	if strings.EqualFold(text, "top") {
		n, err = mostPriority, nil
	}
	if err != nil || n < leastPriority || n > mostPriority {
		return fmt.Errorf("%.40q is not a whole number from %d to %d", text, leastPriority, mostPriority)
	}
	r.Given.Priority = &n
	return nil
}
