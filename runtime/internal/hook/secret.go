package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// findSecret gives the copy that torsion apply has made of a hook's secretFile. Where nothing is installed, it is the file itself.
func findSecret(file string, uninstalled bool) (string, error) {
	path := filepath.Join(spec.SecretsDir, spec.SecretName(file))
	if uninstalled {
		path = inHome(file)
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && !uninstalled {
		return "", fmt.Errorf("this host lacks its secretFile %s, which torsion apply installs", file)
	}
	return path, err
}

func inHome(file string) string {
	rest, relative := strings.CutPrefix(file, "~/")
	if !relative {
		return file
	}
	home := os.Getenv("HOME")
	if me, err := user.Current(); home == "" && err == nil {
		home = me.HomeDir
	}
	return filepath.Join(home, rest)
}

// shortestSecret keeps a line such as "N=1" from blotting out every digit.
const shortestSecret = 4

// Censor takes a hook's secret out of what it has printed, before that goes into a note, an event or a log.
// It looks for each line of the file, and for the value of a line such as TOKEN="value".
func Censor(h spec.Hook, output string, uninstalled bool) string {
	if h.SecretFile == "" {
		return output
	}
	path, err := findSecret(h.SecretFile, uninstalled)
	if err != nil {
		return output // so the hook has not had it
	}
	content, _ := os.ReadFile(path) // likewise
	var secrets []string
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		secrets = append(secrets, line)
		if i := strings.IndexAny(line, "=:"); i >= 0 {
			secrets = append(secrets, strings.Trim(line[i+1:], ` "',`))
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			output = strings.ReplaceAll(output, secret, "(secret)")
		}
	}
	return output
}
