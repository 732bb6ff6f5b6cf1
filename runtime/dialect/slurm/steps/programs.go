package steps

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Programs is a file of --multi-prog: lines of ranks and a command.
type Programs []program

type program struct {
	// ranks is empty for *, which is all that no earlier line has.
	ranks idset.Set
	words []string
}

// ParsePrograms reads the file. Its error begins with the number of the line.
func ParsePrograms(text string) (programs Programs, err error) {
	number, continued := 0, ""
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		line = strings.TrimRight(line, "\r\n")
		if before, continues := strings.CutSuffix(line, `\`); continues {
			continued += before
			continue
		}
		line, continued = strings.TrimSpace(continued+line), ""
		if line == "" || line[0] == '#' {
			continue
		}
		p, err := parseProgram(line)
		if err != nil {
			return nil, fmt.Errorf("%d: %w", number, err)
		}
		programs = append(programs, p)
	}
	if continued != "" {
		return nil, fmt.Errorf("%d: the last line ends with a backslash", number)
	}
	return programs, nil
}

func parseProgram(line string) (p program, err error) {
	ranks := strings.Fields(line)[0]
	p.words, err = shellquote.Split(line[len(ranks):])
	if err != nil {
		return p, err
	}
	if len(p.words) == 0 {
		return p, errors.New("no program follows the ranks")
	}
	if ranks != "*" {
		p.ranks, err = idset.Parse(ranks)
	}
	return p, err
}

// For is the command of each of so many ranks. In its words, %t is the rank and %o its place among those of its line.
func (programs Programs) For(tasks int) ([][]string, error) {
	commands := make([][]string, tasks)
	for _, p := range programs {
		ranks := p.ranks
		if ranks.IsZero() {
			ranks = idset.Range(0, tasks-1)
		}
		offset := 0
		for rank := range ranks.All() {
			switch {
			case rank >= tasks:
				return nil, fmt.Errorf("it names task %d, and the step has %d", rank, tasks)
			case commands[rank] != nil && p.ranks.IsZero():
				continue
			case commands[rank] != nil:
				return nil, fmt.Errorf("it names task %d twice", rank)
			}
			fill := strings.NewReplacer("%t", strconv.Itoa(rank), "%o", strconv.Itoa(offset))
			for _, word := range p.words {
				commands[rank] = append(commands[rank], fill.Replace(word))
			}
			offset++
		}
	}
	for rank, words := range commands {
		if words == nil {
			return nil, fmt.Errorf("it has no program for task %d", rank)
		}
	}
	return commands, nil
}
