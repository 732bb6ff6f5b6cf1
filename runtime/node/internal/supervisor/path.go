package supervisor

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// addProfilePath is the words of a Bourne shell that add to $_p the folders of $PATH that it lacks.
const addProfilePath = `_r="$PATH:"; while [ -n "$_r" ]; do _d="${_r%%:*}"; _r="${_r#*:}"; ` +
	`case ":$_p:" in *":$_d:"*) ;; *) _p="$_p:$_d";; esac; done; `

// restorePath is the shell's words for putting back what a profile drops from PATH: the folder of the
// commands, and the PATH that the job was submitted with. The profile's own folders stay, after those.
func (a *attempt) restorePath() string {
	var folders []string
	if a.AddBinToPath {
		folders = append(folders, a.Bin)
	}
	for folder := range strings.SplitSeq(string(a.SubmittedPath), ":") {
		// Without the repeats, the PATH of a job that submits itself does not grow.
		if folder != "" && !slices.Contains(folders, folder) && !strings.ContainsFunc(folder, unicode.IsControl) {
			folders = append(folders, folder)
		}
	}
	first := quote(strings.Join(folders, ":"))
	switch shell := filepath.Base(a.Shell); {
	case len(folders) == 0:
		return ""
	case strings.HasSuffix(shell, "csh"):
		return "setenv PATH " + first + `:"$PATH"; `
	case len(a.SubmittedPath) > 0 && slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, shell):
		return "_p=" + first + "; " + addProfilePath + `export PATH="$_p"; unset _p _r _d; `
	}
	return "export PATH=" + first + `:"$PATH"; `
}
