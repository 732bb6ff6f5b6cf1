package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/head/example"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

type compiled struct {
	Spec     *spec.Spec     `json:"spec"`
	Findings []spec.Finding `json:"findings"`
}

// Load reads and compiles a folder. If the files have errors, so does it: their loader.Findings.
func Load(dir string) (*spec.Spec, spec.Files, error) { return loader.Load(dir, CompileApart) }

// CompileApart is loader.Compile in a process of its own. An evaluation that has passed its limits
// cannot be stopped in any other way, and one that asks for too much memory at once ends its process.
func CompileApart(files spec.Files) (*spec.Spec, []spec.Finding) { return compileWith(files) }

// compileWith takes flags for the command compile.
func compileWith(files spec.Files, flags ...string) (*spec.Spec, []spec.Finding) {
	var result compiled
	err := compileApart(files, flags, &result)
	if err == nil {
		return result.Spec, result.Findings
	}
	message := fmt.Sprintf("cannot evaluate the files: %v", err)
	if _, died := errors.AsType[*exec.ExitError](err); died {
		message += "; they may need too much memory: look for a text or list that is repeated too often"
	}
	name := append(files.Names(), mainFile)[0]
	return nil, []spec.Finding{{File: name, Line: 1, Column: 1, Severity: spec.Error, Message: message}}
}

func compileApart(files spec.Files, flags []string, result *compiled) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	input, err := json.Marshal(files)
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append([]string{"compile"}, flags...)...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	return json.Unmarshal(output, result)
}

func compileCommand() *cobra.Command {
	var examples bool
	cmd := &cobra.Command{
		Use:    "compile",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loader.LimitProcess()
			var files spec.Files
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&files); err != nil {
				return err
			}
			var test func(*spec.Spec) []spec.Problem
			if examples {
				test = example.Run
			}
			s, findings := loader.CompileAndTest(files, test)
			return json.NewEncoder(cmd.OutOrStdout()).Encode(compiled{s, findings})
		},
	}
	cmd.Flags().BoolVar(&examples, "examples", false, "also submit the rules' example jobs")
	return cmd
}
