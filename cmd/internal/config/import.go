package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cue/importer"
	"github.com/torsion-hpc/torsion/cue/schema"
)

const reportFile = "import-report.txt"

func importCommand() *cobra.Command {
	var site importer.Site
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import [--qmgr FILE] [--nodes FILE] [--mom-config FILE] [--maui FILE] -o DIR",
		Short: "Turn a TORQUE and Maui site, or a PBS Pro dump, into a configuration",
		Long: `Write cluster.cue from any of a site's four files, and ` + reportFile + `, which says what
became of every line. Lines that need a look are printed too. No host is contacted and no
file is overwritten. If a line cannot be read, nothing is written.`,
		Example: `  qmgr -c 'print server' > qmgr.txt
  torsion import --qmgr qmgr.txt --nodes /var/spool/torque/server_priv/nodes \
    --mom-config /var/spool/torque/mom_priv/config --maui /usr/local/maui/maui.cfg -o cluster`,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(readInput(&site.Qmgr), readInput(&site.Nodes), readInput(&site.MomConfig), readInput(&site.Maui)); err != nil {
				return err
			}
			result, err := importer.Import(site)
			if err != nil {
				return err
			}
			if err := writeImport(dir, result); err != nil {
				return err
			}
			if asJSON {
				return cli.PrintJSON(cmd.OutOrStdout(), result)
			}
			printReport(cmd.OutOrStdout(), result, false)
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s and %s. Try it with: torsion local -c %s\n", filepath.Join(dir, mainFile), reportFile, dir)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&site.Qmgr.Name, "qmgr", "", "the output of qmgr -c 'print server', or a qmgr script: a `file`")
	flags.StringVar(&site.Nodes.Name, "nodes", "", "the `file` server_priv/nodes")
	flags.StringVar(&site.MomConfig.Name, "mom-config", "", "the `file` mom_priv/config")
	flags.StringVar(&site.Maui.Name, "maui", "", "the `file` maui.cfg")
	flags.StringVarP(&dir, "output", "o", "", "the `folder` to write, which must have no configuration yet")
	flags.BoolVar(&asJSON, "json", false, "print the whole report as JSON")
	cmd.MarkFlagsOneRequired("qmgr", "nodes", "mom-config", "maui")
	_ = cmd.MarkFlagRequired("output") // it is declared just above
	return cmd
}

func readInput(f *importer.File) error {
	if f.Name == "" {
		return nil
	}
	r, err := os.Open(f.Name)
	if err != nil {
		return err
	}
	defer r.Close()
	f.Data, err = io.ReadAll(io.LimitReader(r, importer.MaxInput+1))
	return err
}

func writeImport(dir string, result *importer.Result) error {
	if result.CUE == nil {
		problems := []error{errors.New("nothing was written; mend or remove these lines:")} //nolint:staticcheck // it leads a list
		for _, e := range result.Entries {
			if e.Outcome == importer.Unreadable && len(problems) <= 50 {
				problems = append(problems, errors.New(e.String()))
			}
		}
		return errors.Join(problems...)
	}
	if err := prepareFolder(dir); err != nil {
		return err
	}
	var report bytes.Buffer
	printReport(&report, result, true)
	if err := writeNew(filepath.Join(dir, reportFile), report.Bytes()); err != nil {
		return err
	}
	if err := writeNew(filepath.Join(dir, schema.EditorFile), schema.ForEditors()); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return writeNew(filepath.Join(dir, mainFile), result.CUE)
}

// printReport leaves out the lines that were simply carried over, unless all are wanted.
func printReport(w io.Writer, result *importer.Result, all bool) {
	counts := map[importer.Outcome]int{}
	for _, e := range result.Entries {
		if counts[e.Outcome]++; all || e.Outcome != importer.Carried || e.Note != "" {
			fmt.Fprintln(w, e)
		}
	}
	for _, note := range result.Notes {
		fmt.Fprintln(w, "Note:", note)
	}
	fmt.Fprintf(w, "%d carried over, %d obsolete, %d had no effect, %d unsupported.\n",
		counts[importer.Carried], counts[importer.Obsolete], counts[importer.NoEffect], counts[importer.Unsupported])
}
