package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
)

// openSSH learns what the user's SSH configuration says of a host from ssh -G, which connects to nothing.
type openSSH struct {
	// program is empty if there is no ssh, and nothing that it would have to read.
	program string
	file    string
	// isUsual is a file that ssh finds by itself. Only then does it read the machine's file too.
	isUsual bool
}

func findOpenSSH(file string, isUsual, mustExist bool) (openSSH, error) {
	if file == os.DevNull {
		return openSSH{}, nil
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) && !mustExist {
		file = os.DevNull
	} else if err != nil {
		return openSSH{}, fmt.Errorf("read the SSH configuration: %w", err)
	}
	program, err := exec.LookPath("ssh")
	if err == nil {
		return openSSH{program, file, isUsual}, nil
	}
	if len(bytes.TrimSpace(text)) > 0 {
		// Without the file, a name might lead to another machine than the user means.
		return openSSH{}, fmt.Errorf(`reading %s needs OpenSSH's client; install it, or set ssh: configFile: "/dev/null" (%w)`, file, err)
	}
	return openSSH{}, nil
}

// hostOptions is the values of each keyword, which is in lower case.
type hostOptions map[string][]string

func (o hostOptions) first(keyword string) string { return cmp.Or(o[keyword]...) }

// checkHostName refuses what ssh, or the shell of a ProxyCommand, would take for more than a name.
func checkHostName(name string) error {
	special := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("'`\"$\\;&<>|(){},@#=/*?", r)
	}
	if strings.HasPrefix(name, "-") || strings.ContainsFunc(name, special) {
		return fmt.Errorf("%q is not a host's name or address", name)
	}
	return nil
}

// options is what ssh would use for a host, given these flags.
func (o openSSH) options(ctx context.Context, host string, flags ...string) (hostOptions, error) {
	options := hostOptions{}
	if o.program == "" {
		return options, nil
	}
	if !o.isUsual {
		flags = append([]string{"-F", o.file}, flags...)
	}
	// A Match exec may put a question, or hang.
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, o.program, slices.Concat([]string{"-G", "-T"}, flags, []string{"--", host})...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		said := strings.ReplaceAll(strings.TrimSpace(stderr.String()), "\r", "")
		return nil, fmt.Errorf("ssh -G cannot read the SSH configuration: %s", cmp.Or(said, cmp.Or(ctx.Err(), err).Error()))
	}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		options[keyword] = append(options[keyword], value)
	}
	return options, nil
}

// userOr is the User that the configuration gives a host, or else the fallback. ssh -G prints the
// local user both when that is named and when none is, so it gets a copy of the file that ends with the fallback.
func (o openSSH) userOr(ctx context.Context, host, fallback string) (string, error) {
	if o.program == "" {
		return fallback, nil
	}
	text, err := os.ReadFile(o.file)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "torsion-ssh-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	const unset = "torsion-no-user"
	extended := openSSH{program: o.program, file: filepath.Join(dir, "config")}
	if err := os.WriteFile(extended.file, append(text, "\nHost *\nUser "+unset+"\n"...), 0o600); err != nil {
		return "", err
	}
	options, err := extended.options(ctx, host)
	if err != nil {
		_, original := o.options(ctx, host) // names the user's own file
		return "", cmp.Or(original, err)
	}
	if options.first("user") == unset {
		return fallback, nil
	}
	return options.first("user"), nil
}

// splitPaths takes apart a list of files, which ssh -G prints with spaces between them and no quotes.
func splitPaths(list string) (paths []string) {
	for word := range strings.SplitSeq(list, " ") {
		last := len(paths) - 1
		if last < 0 || strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~/") || isFile(paths[last]) {
			paths = append(paths, word)
		} else {
			paths[last] += " " + word
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
