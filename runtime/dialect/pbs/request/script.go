package request

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// ReadScript reads a script as its author meant it: without a byte-order mark or DOS line ends.
func ReadScript(r io.Reader) ([]byte, error) {
	script, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), job.MaxScript+1))
	if err != nil {
		return nil, err
	}
	if len(script) > job.MaxScript {
		return nil, fmt.Errorf("the script is larger than %d MiB", job.MaxScript>>20)
	}
	first, _, _ := bytes.Cut(script, []byte("\n"))
	if bytes.IndexByte(first, 0) >= 0 {
		return nil, errors.New(" file must be an ascii script: this one is binary; submit a script that runs it")
	}
	return []byte(unixLines(string(script))), nil
}
