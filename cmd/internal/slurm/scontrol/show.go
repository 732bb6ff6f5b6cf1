package scontrol

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func (c *control) show(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return failure("too few arguments for keyword:show")
	}
	entity, name, attached := strings.Cut(args[0], "=")
	args = args[1:]
	if attached {
		args = append([]string{name}, args...)
	}
	v, known := findVerb([]verb{
		{"jobs", 1, c.showJobs}, {"jobid", 4, c.showJobs}, {"steps", 2, c.showSteps}, {"nodes", 1, c.showNodes}, {"nodename", 5, c.showNodes},
		{"partitions", 1, c.showPartitions}, {"partitionname", 10, c.showPartitions}, {"config", 1, c.showConfig},
		{"reservations", 1, c.showReservations}, {"reservationname", 12, c.showReservations}, {"licenses", 1, c.showLicenses},
		{"hostnames", 5, c.showHostnames}, {"hostlist", 5, c.showHostlist}, {"hostlistsorted", 9, c.showSortedHostlist},
	}, entity)
	switch {
	case !known:
		return failure("invalid entity:%.80s for keyword:show", entity)
	case len(args) > 1:
		return failure("too many arguments for keyword:show")
	}
	return v.run(ctx, args)
}

// record is lines of KEY=VALUE.
type record []string

func (r *record) add(format string, args ...any) {
	*r = append(*r, cli.Printable(fmt.Sprintf(format, args...)))
}

// addSet adds nothing for an empty value.
func (r *record) addSet(key, value string) {
	if value != "" {
		r.add("%s=%s", key, value)
	}
}

func (c *control) print(r record) {
	if c.oneLine {
		fmt.Fprintln(c.Stdout, strings.Join(r, " "))
	} else {
		fmt.Fprintf(c.Stdout, "%s\n\n", strings.Join(r, "\n   "))
	}
}

// sayNone says that there is nothing to show.
func (c *control) sayNone(text string) {
	if !c.quiet {
		fmt.Fprintln(c.Stdout, text)
	}
}

// notFound reports on standard output, as Slurm does.
func (c *control) notFound(kind, name string) {
	c.sayNone(cli.Printable(fmt.Sprintf("%s %.80s not found", kind, name)))
	c.failed = true
}

// maxHostnames bounds what a host list may stand for.
const maxHostnames = 1_000_000

// expand keeps a name that is there twice.
func (c *control) expand(text string) (names []string, err error) {
	for _, pattern := range jobs.Split(text) {
		more, err := hostlist.Expand(pattern)
		names = append(names, more...)
		if err == nil && len(names) > maxHostnames {
			err = fmt.Errorf("it stands for more than %d hosts", maxHostnames)
		}
		if err != nil {
			return nil, call.Errorf(c.Call, 1, "Invalid hostlist %.80q: %v", text, err)
		}
	}
	if names == nil {
		return nil, call.Errorf(c.Call, 1, "host list is empty")
	}
	return names, nil
}

func (c *control) showHostnames(_ context.Context, args []string) error {
	if len(args) == 0 {
		args = []string{os.Getenv("SLURM_JOB_NODELIST")}
	}
	names, err := c.expand(args[0])
	for _, name := range names {
		fmt.Fprintln(c.Stdout, name)
	}
	return err
}

func (c *control) showHostlist(_ context.Context, args []string) error {
	return c.printFolded(args, func([]string) {})
}

func (c *control) showSortedHostlist(_ context.Context, args []string) error {
	return c.printFolded(args, func(names []string) { slices.SortFunc(names, hostlist.Compare) })
}

// printFolded takes names, or the absolute path of a file of them.
func (c *control) printFolded(args []string, arrange func([]string)) error {
	if len(args) == 0 {
		return failure("too few arguments for keyword:show")
	}
	text := args[0]
	if strings.HasPrefix(text, "/") {
		data, err := readHosts(text)
		if err != nil {
			return err
		}
		text = data
	}
	names, err := c.expand(text)
	if err != nil {
		return err
	}
	arrange(names)
	fmt.Fprintln(c.Stdout, jobs.Fold(names))
	return nil
}

// maxHostFile bounds a file of host names.
const maxHostFile = 16 << 20

func readHosts(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxHostFile+1))
	if err == nil && len(data) > maxHostFile {
		err = fmt.Errorf("%s is larger than %d bytes", path, maxHostFile)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r", "\n"), err
}
