package request

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Locate makes the paths absolute, for a command run in cwd. Call Export first.
func (r *Request) Locate(cwd string) error {
	if r.initDir != "" {
		r.InitDir = within(cwd, r.initDir)
		if err := checkFolder(r.InitDir); err != nil {
			return fmt.Errorf("cannot chdir to %q: %w", r.InitDir, err)
		}
	}
	r.WorkDir = within(cwd, cmp.Or(r.workDir, r.initDir))
	r.Prologue = r.locateHook("prologue", r.prologue)
	r.Epilogue = r.locateHook("epilogue", r.epilogue)
	if r.sandbox {
		r.InitDir = job.InTmpDir
	}
	var err error
	if r.Stdout, err = r.locateOutput(r.stdout); err != nil {
		return err
	}
	if r.Stderr, err = r.locateOutput(r.stderr); err != nil {
		return err
	}
	if err := errors.Join(r.Options.Check(), job.CheckPath("working directory", r.WorkDir)); err != nil {
		return &Misuse{2, "illegal option value", err.Error()}
	}
	if !r.Interactive && len(r.Keep) < len("oe") {
		if r.Join != "eo" && r.Keep != "o" {
			r.checkDelivery(r.Stdout)
		}
		if r.Join != "oe" && r.Keep != "e" {
			r.checkDelivery(r.Stderr)
		}
	}
	return nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func unlessLocal(host string) string {
	if host == "localhost" {
		return ""
	}
	return host
}

// splitHost tells HOST:PATH from a name with a colon, such as run_03:15.log.
// Any host may come before an absolute path, but only one of the cluster before a relative one.
func (r *Request) splitHost(text string) (job.Path, error) {
	host, path, found := strings.Cut(text, ":")
	whole, split := job.Path{Path: text}, job.Path{Host: unlessLocal(host), Path: path}
	if !found || hostlist.CheckName(host) != nil {
		return whole, nil
	}
	absolute := filepath.IsAbs(r.expand(path)) || strings.HasPrefix(path+"/", "~/")
	inLocalFolder := strings.HasPrefix(path, "/") && checkFolder(filepath.Join(r.WorkDir, host+":")) == nil
	if absolute && !inLocalFolder || r.isHere(split) {
		return split, nil
	}
	hosts, err := r.Hosts()
	short, _, _ := strings.Cut(host, ".")
	for _, name := range append(hosts, r.caller().Host) {
		if name == host || name == short {
			return split, err
		}
	}
	return whole, err
}

func (r *Request) locateOutput(text string) (job.Path, error) {
	p, err := r.splitHost(text)
	if text == "" || err != nil {
		return job.Path{}, err
	}
	if strings.HasPrefix(p.Path+"/", "~/") {
		p.Path = "$HOME" + p.Path[1:]
	}
	if !filepath.IsAbs(r.expand(p.Path)) {
		// Not filepath.Join: it would drop the final slash, and resolve .. without regard to links.
		p.Path = strings.TrimSuffix(r.WorkDir, "/") + "/" + strings.TrimPrefix(p.Path, "./")
	}
	if r.isHere(p) && checkFolder(r.expand(p.Path)) == nil {
		p.Path = strings.TrimSuffix(strings.TrimSuffix(p.Path, "/."), "/") + "/"
	}
	return p, nil
}

func (r *Request) isHere(p job.Path) bool {
	return p.Host == "" || strings.EqualFold(p.Host, r.caller().Host)
}

// expand fills in the variables that are known before the job runs.
func (r *Request) expand(path string) string {
	return os.Expand(path, func(name string) string {
		switch name {
		case "PBS_O_WORKDIR":
			return r.WorkDir
		case "PBS_O_INITDIR":
			return r.InitDir
		case "HOME", "PBS_O_HOME":
			return cmp.Or(os.Getenv("HOME"), "/$HOME")
		}
		for _, v := range r.Variables {
			if value, found := strings.CutPrefix(string(v), name+"="); found {
				return value
			}
		}
		return "$" + name
	})
}

// checkDelivery only advises, because many a script makes its own log folder.
func (r *Request) checkDelivery(p job.Path) {
	dir := filepath.Dir(cmp.Or(r.expand(p.Path), r.WorkDir+"/"))
	if !r.isHere(p) || p.Path == os.DevNull || strings.Contains(dir, "$") {
		return
	}
	if err := cmp.Or(checkFolder(dir), unix.Access(dir, unix.W_OK)); err != nil {
		r.Advise("output cannot be delivered to %.200q as things stand (%v); qcat will still get it", dir, err)
	}
}

func checkFolder(path string) error {
	info, err := os.Stat(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	} else if err == nil && !info.IsDir() {
		return unix.ENOTDIR
	}
	return err
}
