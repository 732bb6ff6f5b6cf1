package hosts

import (
	"fmt"
	"io"
	"strings"

	"github.com/torsion-hpc/torsion/reconcile"
)

const (
	// maxComment is in bytes. It leaves room for the frame within the 65,536 characters of a comment on GitHub.
	maxComment = 60_000
	// maxCommentLine keeps one long script from pushing out all the other changes.
	maxCommentLine = 1000
	// commentMark lets a workflow find its earlier comment.
	commentMark = "<!-- torsion plan -->"
)

// printPlanForGitHub writes Markdown. All that comes from the files, the hosts or the jobs is inside a fence, where it is only text.
func printPlanForGitHub(w io.Writer, p *reconcile.Plan) {
	title := "no changes"
	switch {
	case len(p.Problems()) > 0:
		title = count(len(p.Problems()), "host") + " cannot be worked on"
	case p.Changes():
		title = "changes to apply"
	case len(overridesOf(p)) > 0:
		title = "no changes, but " + count(len(overridesOf(p)), "override") + " by qmgr"
	}
	var text strings.Builder
	printPlan(screen{Writer: &text}, p)
	printComment(w, title, text.String())
}

// printComment always keeps the last line, which sums a plan up.
func printComment(w io.Writer, title, text string) {
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(text, "?")), "\n")
	for i, line := range lines {
		line = strings.Map(func(r rune) rune {
			if r == '\r' { // it ends a line in Markdown
				return ' '
			}
			return r
		}, line)
		// GitHub colours a line by its first character.
		if signed := strings.TrimLeft(line, " "); len(signed) > 1 && signed[1] == ' ' && strings.ContainsRune("+-~!", rune(signed[0])) {
			line = signed[:1] + line[:len(line)-len(signed)] + signed[1:]
		}
		if short := fmt.Sprintf("%.*s", maxCommentLine, line); short != line {
			line = short + " ..."
		}
		lines[i] = line
	}
	last := lines[len(lines)-1]
	var body strings.Builder
	shown := 0
	for shown < len(lines)-1 && body.Len()+len(lines[shown])+len(last) < maxComment {
		body.WriteString(lines[shown] + "\n")
		shown++
	}
	if rest := len(lines) - 1 - shown; rest > 0 {
		fmt.Fprintf(&body, "... and %s, which torsion plan shows\n", count(rest, "more line"))
	}
	body.WriteString(last + "\n")
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += "`"
	}
	fmt.Fprintf(w, "%s\n### Torsion plan: %s\n\n%sdiff\n%s%s\n", commentMark, title, fence, body.String(), fence)
}
