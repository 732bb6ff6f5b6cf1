package config

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

type lintOptions struct {
	dir, format    string
	json, github   bool
	strictWarnings bool
}

// lintReport is the output of lint --json.
type lintReport struct {
	OK       bool            `json:"ok"`
	Errors   int             `json:"errors"`
	Warnings int             `json:"warnings"`
	Findings loader.Findings `json:"findings"`
}

func lintCommand() *cobra.Command {
	var o lintOptions
	cmd := &cobra.Command{
		Use:   "lint [DIR]",
		Short: "Check a configuration, without contacting any host",
		Long: `Check the syntax, the fields and the meaning of the *.cue files of a folder,
and that the example jobs of its rules get the verdicts that they expect.
Each finding is a line "file:line:column: message". The exit status is 1 if there
are errors, or with --strict any warnings, and otherwise 0.`,
		Example: "  torsion lint -c cluster\n  torsion lint --strict --format github",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.Flags().Changed("config") {
				return fmt.Errorf("name the folder once, not as both %s and %s", o.dir, args[0])
			}
			o.dir = append(args, o.dir)[0]
			return o.run(cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVarP(&o.dir, "config", "c", ".", "the configuration's `folder`")
	cmd.Flags().StringVar(&o.format, "format", "text", "text, json, or github for annotations in GitHub Actions")
	cmd.Flags().BoolVar(&o.json, "json", false, "the same as --format json")
	cmd.Flags().BoolVar(&o.github, "github", false, "the same as --format github")
	cmd.Flags().BoolVar(&o.strictWarnings, "strict", false, "fail on warnings too")
	cmd.MarkFlagsMutuallyExclusive("format", "json", "github")
	return cmd
}

func (o lintOptions) run(stdout, stderr io.Writer) error {
	files, err := loader.Read(o.dir)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("%w in %s: name a folder with -c, or start one with torsion init", loader.ErrNoFiles, o.dir)
	}
	s, found := compileWith(files, "--examples")
	findings := loader.Findings(found)
	r := lintReport{Errors: findings.Errors(), Findings: append(loader.Findings{}, findings.In(o.dir)...)}
	r.Warnings = len(findings) - r.Errors
	r.OK = r.Errors == 0 && (r.Warnings == 0 || !o.strictWarnings)

	switch {
	case o.json || o.format == "json":
		err = cli.PrintJSON(stdout, r)
	case o.github || o.format == "github":
		for _, f := range r.Findings {
			fmt.Fprintln(stdout, annotation(f))
		}
	case o.format == "text":
		for _, f := range r.Findings {
			fmt.Fprintln(stdout, f)
		}
		fmt.Fprintln(stderr, r.summary(s))
	default:
		return fmt.Errorf("--format is text, json or github, not %q", o.format)
	}
	if err == nil && !r.OK {
		return &cli.Exit{Status: 1}
	}
	return err
}

func (r lintReport) summary(s *spec.Spec) string {
	var parts []string
	if r.OK {
		parts = append(parts, "ok: "+plural(len(s.ExpandNodes()), "node"), plural(len(s.Queues), "queue"))
		parts = append(parts, countRules(s)...)
	}
	if r.Errors > 0 {
		parts = append(parts, plural(r.Errors, "error"))
	}
	if r.Warnings > 0 {
		parts = append(parts, plural(r.Warnings, "warning"))
	}
	return strings.Join(parts, ", ")
}

func countRules(s *spec.Spec) []string {
	if len(s.Rules) == 0 {
		return nil
	}
	examples := 0
	for _, r := range s.Rules {
		examples += len(r.Examples)
	}
	return []string{plural(len(s.Rules), "rule"), plural(examples, "example job")}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// annotation is a workflow command of GitHub Actions.
func annotation(f loader.Finding) string {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	file := strings.NewReplacer(":", "%3A", ",", "%2C").Replace(message.Replace(f.File))
	return fmt.Sprintf("::%s file=%s,line=%d,col=%d::%s", f.Severity, file, f.Line, f.Column, message.Replace(f.Message))
}
