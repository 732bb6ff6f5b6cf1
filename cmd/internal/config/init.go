package config

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/cue/schema"
)

//go:embed starter.cue
var starter []byte

const mainFile = "cluster.cue"

func initCommand() *cobra.Command {
	var dir string
	var schemaOnly bool
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter configuration",
		Long: `Write a commented cluster.cue into a folder that has no configuration yet, and
schema.cue, with which editors and "cue vet" know the fields.`,
		Example: "  torsion init cluster\n  torsion init --schema cluster   # renew schema.cue after an upgrade",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, dir)[0]
			if schemaOnly {
				return writeSchema(dir)
			}
			return initialise(dir, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVarP(&dir, "config", "c", ".", "the `folder`, if DIR is not given")
	cmd.Flags().BoolVar(&schemaOnly, "schema", false, "write only schema.cue")
	return cmd
}

func initialise(dir string, stdout io.Writer) error {
	if err := prepareFolder(dir); err != nil {
		return err
	}
	if err := errors.Join(writeNew(filepath.Join(dir, mainFile), starter), writeSchema(dir)); err != nil {
		return err
	}
	fmt.Fprintf(stdout, `Wrote %s. Edit it, then:
  torsion lint -c %s
  torsion local -c %[2]s    # to try it on this machine
  torsion apply -c %[2]s    # to install it on the hosts
`, filepath.Join(dir, mainFile), dir)
	return nil
}

// prepareFolder makes dir, and refuses one whose files would merge with ours.
func prepareFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files, err := loader.Read(dir)
	if err == nil && len(files) > 0 {
		err = fmt.Errorf("%s already has a configuration (%s): name another folder", dir, files.Names()[0])
	}
	return err
}

func writeNew(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func writeSchema(dir string) error {
	path := filepath.Join(dir, schema.EditorFile)
	switch old, err := os.ReadFile(path); {
	case err == nil && !schema.IsGenerated(old):
		return fmt.Errorf("%s was not written by torsion init: rename it first", path)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return os.WriteFile(path, schema.ForEditors(), 0o644)
}
