package reconcile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// gitCommit finds the commit that is checked out in dir, and whether the files are its own. It is nil
// outside a repository, and in one that has none of the files, as that of a home folder may.
func gitCommit(ctx context.Context, dir string, files spec.Files) (*api.GitCommit, error) {
	if !inRepository(dir) {
		return nil, nil
	}
	head, err := git(ctx, dir, "", "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%B")
	if err != nil {
		return nil, err
	}
	id, message, _ := strings.Cut(string(head), "\n")
	commit := &api.GitCommit{Commit: id, Message: fmt.Sprintf("%.*s", api.MaxCommitMessage, strings.TrimSpace(message))}
	committed, err := filesAt(ctx, dir, id)
	if err != nil || len(committed) == 0 {
		return nil, err
	}
	// What was read is compared, and not the working tree: that may have changed since, and other files do not count.
	for name, content := range files {
		was, tracked := committed[name]
		commit.Dirty = commit.Dirty || !tracked || !bytes.Equal(unixLines(was), unixLines(content))
	}
	for name := range committed {
		_, present := files[name]
		commit.Dirty = commit.Dirty || !present && name != editorFile
	}
	return commit, nil
}

// editorFile is written by torsion init, and is no part of the configuration.
const editorFile = "schema.cue"

// unixLines undoes what git may do at a checkout.
func unixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func inRepository(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, ".git")); missing == nil {
			return true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return false
}

// filesAt reads the configuration that a commit has in dir. A link that leaves the repository is left out.
func filesAt(ctx context.Context, dir, commit string) (spec.Files, error) {
	listing, err := git(ctx, dir, "", "ls-tree", "-z", "--name-only", commit)
	if err != nil {
		return nil, err
	}
	var names []string
	var questions strings.Builder
	for name := range strings.SplitSeq(string(listing), "\x00") {
		if spec.IsFileName(name) && !strings.ContainsAny(name, "\r\n") {
			names = append(names, name)
			fmt.Fprintf(&questions, "%s:./%s\n", commit, name)
		}
	}
	output, err := git(ctx, dir, questions.String(), "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	answers := bufio.NewReader(bytes.NewReader(output))
	files := spec.Files{}
	for _, name := range names {
		header, _ := answers.ReadString('\n') // an empty one has no size
		kind, length, _ := strings.Cut(strings.TrimSpace(header), " ")
		size, err := strconv.Atoi(length)
		if err != nil || size < 0 || size > len(output) {
			return nil, fmt.Errorf("git cannot read %s", name)
		}
		content := make([]byte, size+1) // a line end follows
		if _, err := io.ReadFull(answers, content); err != nil {
			return nil, err
		}
		if kind == "blob" {
			files[name] = content[:size]
		}
	}
	return files, nil
}

// wouldBeCommitted reports whether a file is in the repository of dir, and not ignored there.
func wouldBeCommitted(ctx context.Context, dir, file string) bool {
	if !inRepository(dir) {
		return false
	}
	const notIgnored = 1 // it is 128 for a file outside
	exit, failed := errors.AsType[*exec.ExitError](exec.CommandContext(ctx, "git", "-C", dir, "check-ignore", "-q", file).Run())
	return failed && exit.ExitCode() == notIgnored
}

func git(ctx context.Context, dir, input string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		cause, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, fmt.Errorf("git %s: %s", args[0], cause)
	}
	return output, err
}

// readCommit does not stand in the way of an apply.
func (s *Session) readCommit(ctx context.Context) {
	var err error
	s.gitCommit, err = gitCommit(ctx, s.Folder, s.files)
	if err != nil {
		s.warn("the revision will name no commit: " + err.Error())
	}
}

func (r *run) noteCommit(ctx context.Context) {
	if r.gitCommit == nil {
		return
	}
	if err := r.client.NoteCommit(ctx, r.result.Revision, *r.gitCommit); err != nil && ctx.Err() == nil {
		r.fail(&Failure{r.servers[0].Name, fmt.Errorf("the history does not name the commit: %w", err)})
	}
}
