package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// nodeNames expands operands that are names and ranges, with commas or without, :PROPERTY or :ALL. The server checks the names.
func nodeNames(ctx context.Context, client *api.Client, operands []string) (names []string, err error) {
	for _, operand := range operands {
		var some []string
		if property, ok := strings.CutPrefix(operand, ":"); ok {
			some, err = nodesWith(ctx, client, property)
		} else {
			some, err = listedNodes(operand)
		}
		if err != nil {
			return nil, err
		}
		names = append(names, some...)
	}
	slices.SortFunc(names, hostlist.Compare)
	return slices.Compact(names), nil
}

func listedNodes(list string) ([]string, error) {
	names, err := hostlist.List(list).Names()
	if err != nil {
		return nil, fmt.Errorf("%.80q %w", list, err)
	}
	if names == nil {
		return nil, errors.New("the name of a node is empty")
	}
	return names, nil
}

func nodesWith(ctx context.Context, client *api.Client, property string) (names []string, err error) {
	all, err := client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range all.Nodes {
		if property == "ALL" || slices.Contains(n.Properties, property) {
			names = append(names, n.Name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no node has the property %.80q", property)
	}
	return names, nil
}

// duration is a flag that takes "20m" as other flags do, and "20:00" as the files do.
type duration time.Duration

func durationFlag(cmd *cobra.Command, name, usage string) *duration {
	d := new(duration)
	cmd.Flags().Var(d, name, usage)
	return d
}

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		var clock resource.Duration
		clock, err = resource.ParseDuration(text)
		value = clock.Std()
	}
	if err != nil || value <= 0 {
		return errors.New("give a time above zero, such as 20m or 1:30:00")
	}
	*d = duration(value)
	return nil
}
