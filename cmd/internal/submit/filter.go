package submit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Filter passes the script through the site's program, which may change or refuse it.
func Filter(ctx context.Context, c *cli.Call, program string, script []byte) ([]byte, error) {
	name, words := "the submit filter "+program, []string{program}
	var files []*os.File
	if spec.IsScript(program) {
		// A pipe needs no folder that can be written and that allows programs, and leaves nothing behind.
		text, err := Piped(program)
		if err != nil {
			return nil, fmt.Errorf("the submit filter cannot be run: %w", err)
		}
		defer text.Close()
		name = "the submit filter of this site"
		words = append(spec.Interpreter(program), "/dev/fd/3")
		files = append(files, text)
	}
	cmd := exec.CommandContext(ctx, words[0], slices.Concat(words[1:], c.Args)...)
	cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = bytes.NewReader(script), c.Stderr, files
	filtered, err := cmd.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil, fmt.Errorf("%s refused the job (%w)", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("the submit filter cannot be run: %w", err)
	}
	return request.ReadScript(bytes.NewReader(filtered))
}

// Piped is a pipe from which text can be read. Closing it ends the writer.
func Piped(text string) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.WriteString(w, text) // an interpreter need not read to the end
		w.Close()
	}()
	return r, nil
}
