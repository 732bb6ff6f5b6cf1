package config

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// Commit makes the files of torsion apply the next revision, or in a dry run says what they would change.
func (k *Keeper) Commit(caller access.Caller, c *api.Commit) (api.Outcome, error) {
	// The files name programs that run as root on every node, so being a manager is not enough.
	if err := caller.Require(access.Root, "change the configuration's files"); err != nil {
		return api.Outcome{}, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	view := k.Loop.View()
	now := view.Config
	p, findings := k.propose(now, c.Files, c.Prune)
	if p == nil {
		return api.Outcome{}, refusal.Errorf(refusal.BadConfiguration, "%s", strings.Join(groundsOf("", findings).Full, "\n"))
	}
	// A commit that changes nothing cannot be stale: it may be a repeat of one whose answer was lost.
	if c.Base != now.Base && p.changes() && (!c.DryRun || c.Base != api.Base{}) {
		return api.Outcome{}, refusal.Errorf(refusal.StaleRevision, "the plan was made for revision %d, but %s; plan again", c.Base.Revision, since(c.Base, now))
	}
	var err error
	if p.changes() {
		p.outcome.Stranded, p.outcome.Draining, err = query.Impact(view, p.outcome.InForce, time.Now())
	}
	if err != nil || c.DryRun {
		return p.outcome, err
	}
	if p.outcome.Removal != "" && !c.AllowRemoval {
		return api.Outcome{}, refusal.Errorf(refusal.BadConfiguration, "this removes %s; if that is meant, add --allow-removal", p.outcome.Removal)
	}
	p.source.Author, p.source.Note = caller.String(), shortLine(c.Note)
	p.by, p.author = caller, c.Author
	if c.Author != "" {
		p.source.Author = fmt.Sprintf("%s as %s", shortLine(c.Author), caller)
	}
	rewrite := !k.WorkingCopy && (now.Unwritten || now.Folder != c.Files.Digest())
	err = k.accept(p, now.Folder, rewrite)
	if err == nil && rewrite {
		err = k.rewriteFolder(c.Files)
	}
	return p.outcome, err
}

func since(base api.Base, now state.ConfigView) string {
	if base.Revision == now.Revision {
		return "qmgr has been used since"
	}
	return fmt.Sprintf("revision %d by %s is in force", now.Revision, now.Source.Author)
}

func shortLine(text string) string {
	return strings.Join(strings.FieldsFunc(fmt.Sprintf("%.200s", text), unicode.IsControl), " ")
}
