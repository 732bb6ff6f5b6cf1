package provision

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pamMark ends each line that apply has put in sshd's PAM file. PAM reads it as a comment.
const pamMark = " # torsion apply"

// exempt is who may log in without a job, besides root.
type exempt struct {
	uids   []int
	groups []string
}

// rules gives one stack's lines. PAM itself jumps over the program for the exempt, so they do not depend on it.
// A success is ignored, which leaves the decision to the site's other rules.
func (e exempt) rules(stack, options, command string) string {
	conditions := []string{"uid eq 0"}
	for _, uid := range e.uids {
		conditions = append(conditions, "uid eq "+strconv.Itoa(uid))
	}
	for _, group := range e.groups {
		conditions = append(conditions, "user ingroup "+pamGroup(group))
	}
	var text strings.Builder
	for i, condition := range conditions {
		fmt.Fprintf(&text, "%s [success=%d default=ignore] pam_succeed_if.so quiet %s%s\n", stack, len(conditions)-i, condition, pamMark)
	}
	fmt.Fprintf(&text, "%s [success=ignore ignore=ignore default=die] pam_exec.so %s %s %s%s\n", stack, options, Node.link(), command, pamMark)
	return text.String()
}

func pamGroup(name string) string {
	switch {
	case slices.Contains([]string{"audit", "debug", "quiet", "quiet_fail", "quiet_success", "use_uid"}, name):
		return name + ":" + name // as a list, since the module would take the word for its option
	case strings.Contains(name, " "):
		return "[" + name + "]"
	}
	return name
}

// withLoginRules puts the check before all the site's rules, since a "sufficient" one would skip it.
// Joining the job comes after them all, since pam_systemd moves the process to a cgroup of its own.
func withLoginRules(file string, e exempt) string {
	var header string
	rest := withoutLoginRules(file)
	if !strings.HasSuffix(rest, "\n") {
		rest += "\n"
	}
	if strings.HasPrefix(rest, "#%PAM") {
		end := strings.IndexByte(rest, '\n') + 1
		header, rest = rest[:end], rest[end:]
	}
	check := e.rules("account", "quiet stdout", "login")
	join := e.rules("session", "quiet stdout type=open_session", "login --join")
	return header + check + rest + join
}

func withoutLoginRules(file string) string {
	var kept strings.Builder
	for line := range strings.Lines(file) {
		if !strings.HasSuffix(strings.TrimSuffix(line, "\n"), pamMark) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

var exemptUID = regexp.MustCompile(`(?m)^account .* uid eq ([1-9][0-9]{0,9})` + pamMark + `$`)

// exemptUIDs is the SSH users that a file lets in.
func exemptUIDs(file string) (uids []int) {
	for _, match := range exemptUID.FindAllStringSubmatch(file, -1) {
		uid, _ := strconv.Atoi(match[1]) // digits
		uids = append(uids, uid)
	}
	return uids
}
