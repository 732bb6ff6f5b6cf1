package library

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
)

// entry is a struct attrl or attropl. A request has four strings for each.
type entry struct {
	name, resource, value string
	op                    batchOp
}

// batchOp is enum batch_op.
type batchOp int

// The comparisons among them.
const (
	opEQ batchOp = iota + 4
	opNE
	opGE
	opGT
	opLE
	opLT
)

func entriesOf(words []string) (entries []entry) {
	for w := range slices.Chunk(words, 4) {
		if len(w) == 4 {
			op, _ := strconv.Atoi(w[3]) // the library wrote it
			entries = append(entries, entry{w[0], w[1], w[2], batchOp(op)})
		}
	}
	return entries
}

// optionsOf words attributes as options, so that they mean exactly what those of qsub and qalter do.
func optionsOf(entries []entry, option func(entry) ([]string, error)) (options []string, err error) {
	for _, e := range entries {
		words, err := option(e)
		if err != nil {
			return nil, err
		}
		options = append(options, words...)
	}
	return options, nil
}

const workDirVariable = `(?:^|,)PBS_O_WORKDIR=((?:\\,|[^,])+)`

func submitOption(e entry) ([]string, error) {
	letter, plain := map[string]string{
		"queue": "-q", "User_List": "-u", "job_arguments": "-F", "init_work_dir": "-d", "proxy_user": "-P",
	}[e.name]
	switch {
	case plain:
		return []string{letter, e.value}, nil
	case e.name == "Variable_List":
		options := []string{"-v", e.value}
		if match := regexp.MustCompile(workDirVariable).FindStringSubmatch(e.value); match != nil {
			options = append(options, "-w", strings.ReplaceAll(match[1], `\,`, ","))
		}
		return options, nil
	case e.name != "Hold_Types":
		return sharedOption(e)
	case e.value == "u":
		return []string{"-h"}, nil
	case e.value == "n":
		return nil, nil
	}
	return nil, api.Errorf(api.BadValue, "Hold_Types of a new job is u or n, not %.40q", e.value)
}

func alterOption(e entry) ([]string, error) {
	if e.name == "Hold_Types" {
		return []string{"-h", e.value}, nil
	}
	return sharedOption(e)
}

func sharedOption(e entry) ([]string, error) {
	letter, plain := map[string]string{
		"Job_Name": "-N", "Account_Name": "-A", "Checkpoint": "-c", "Output_Path": "-o", "Error_Path": "-e",
		"Join_Path": "-j", "Keep_Files": "-k", "Mail_Points": "-m", "Mail_Users": "-M", "Priority": "-p",
		"Rerunable": "-r", "Shell_Path_List": "-S", "job_array_request": "-t", "user_kill_delay": "-K",
	}[e.name]
	if plain {
		return []string{letter, e.value}, nil
	}
	switch e.name {
	case "Resource_List":
		return []string{"-l", e.resource + "=" + e.value}, nil
	case "depend", "stagein", "stageout", "group_list", "umask", "x":
		return []string{"-W", e.name + "=" + e.value}, nil
	case "fault_tolerant":
		return switchOption("-f", e)
	case "node_exclusive":
		return switchOption("-n", e)
	case "Execution_Time":
		seconds, err := strconv.ParseInt(e.value, 10, 64)
		if err != nil {
			return nil, api.Errorf(api.BadValue, "Execution_Time %.40q is not seconds since 1970", e.value)
		}
		return startOption(time.Unix(seconds, 0)), nil
	}
	return nil, api.Errorf(api.UnknownAttribute, "%.80q cannot be set here", e.name)
}

func switchOption(option string, e entry) ([]string, error) {
	on, err := request.ParseYesNo(e.value)
	if err != nil {
		return nil, api.Errorf(api.BadValue, "%s: %v", e.name, err)
	}
	if !on {
		return nil, nil
	}
	return []string{option}, nil
}

func startOption(t time.Time) []string { return []string{"-a", t.Local().Format("200601021504.05")} }
