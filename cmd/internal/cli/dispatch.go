package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/release"
)

// Dispatch runs the command that the program is called as, or else the one its first argument names.
func Dispatch(commands []Command, calledAs string, args []string) int {
	named := func(name string) int {
		return slices.IndexFunc(commands, func(c Command) bool { return c.Name == name })
	}
	if i := named(calledAs); i >= 0 {
		return commands[i].Main(args)
	}
	first := append(slices.Clip(args), "")[0]
	if i := named(first); i >= 0 {
		return commands[i].Main(args[1:])
	}
	switch first {
	case "--links", "--slurm-links": // what make, torsion local and torsion apply link to this program
		for _, c := range commands {
			list := "--links"
			if c.Slurm {
				list = "--slurm-links"
			}
			if !c.Internal && slices.Contains(args, list) {
				fmt.Println(c.Name)
			}
		}
	case "--version":
		fmt.Println("torsion-node", release.Version)
	case "--help", "-h":
		fmt.Print("usage: torsion-node COMMAND [arguments], or a link named COMMAND\n\n")
		for _, c := range commands {
			fmt.Printf("  %-12s %s\n", c.Name, c.Usage)
		}
	default:
		fmt.Fprintf(os.Stderr, "torsion-node: no command %q; --help lists them\n", first)
		return 2
	}
	return 0
}
