//go:build hosts

package hosts

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// checkActions does each of them as root, and leaves the cluster as it was.
func (p portal) checkActions(scripts bool) {
	p.allowScripts(scripts)
	defer p.allowScripts(true)
	waiting := p.submit("true", "-l nodes=slow")
	p.checkWhoMayNot(waiting)
	p.logIn("root")

	p.visit("jobs/" + waiting)
	p.press("Hold")
	p.tells("You have put a hold")
	p.commandSays("qstat -f "+waiting, "job_state = H")
	p.press("Release")
	p.tells("You have released the user hold")
	p.commandSays("qstat -f "+waiting, "job_state = Q")
	p.press("Delete")
	p.shows("This cannot be undone")
	p.commandSays("qstat -f "+waiting, "job_state = Q")
	p.confirm("You have deleted this job")
	p.commandSays("torsion audit --action delete", "by session")

	running := p.submit(`cd "$PBS_O_WORKDIR"; echo once >>runs.$PBS_JOBID; sleep 600`, "-l nodes=n1")
	p.commandSays("cat runs."+running+".lab || true", "once")
	p.visit("jobs/" + running)
	p.press("Run again")
	p.confirm("back to its queue")
	p.commandSays("cat runs."+running+".lab", "once\nonce")
	p.site.run("qdel " + running)

	sweep := p.submit(`echo element $PBS_ARRAYID; exit $((PBS_ARRAYID % 2))`, "-t 1-3 -l nodes=n1")
	p.visit("jobs/"+url.PathEscape(sweep), "3 of 3 elements finished")
	p.press("Run failed elements again")
	p.shows("array of 2 elements (1,3)")
	p.confirm("You have submitted the failed elements")
	p.shows("Indices 1,3")

	p.visit("jobs/"+p.submit("echo twice", "-q kept -l nodes=n1"), "succeeded")
	p.press("Run again")
	p.fill("walltime", "10:00")
	p.confirm("again, as this one")
	p.shows("walltime=00:10:00")
	again, _, _ := strings.Cut(p.text("h1"), ".")
	p.commandSays("cat STDIN.o"+again+" || true", "twice")
	for script, offered := range map[string]bool{"exit 3": true, "true": false} {
		id := p.submit(script, "-l nodes=n1")
		p.commandSays("qstat "+id+" >/dev/null 2>&1 || echo gone", "gone")
		p.visit("jobs/" + id)
		if strings.Contains(p.text("main"), "Run again") != offered {
			p.t.Fatalf("after %q has left qstat: %s", script, p.text("main"))
		}
		if offered {
			p.press("Run again")
			p.confirm("again, as this one")
		}
	}

	p.checkOperating()
	p.follow("#viewer button")
	p.until(`document.querySelector("#viewer a") != null`)
}

func (p portal) checkOperating() {
	p.visit("nodes/n1")
	p.press("Take offline")
	p.fill("note", "disk is slow")
	p.confirm("You have taken this node offline")
	p.commandSays("pbsnodes n1", "state = offline")
	p.press("Change the note")
	p.fill("note", "disk is new")
	p.confirm("You have changed this node's note")
	p.commandSays("pbsnodes n1", "note = disk is new")
	p.press("Clear")
	p.fill("note", "")
	p.confirm("You have cleared")
	p.commandSays("pbsnodes n1", "state = free")

	p.visit("reservations")
	p.press("Reserve nodes")
	p.fill("nodes", "n9")
	p.fill("name", "course")
	p.fill("end", "2099-01-05T20:00")
	p.follow(".question button")
	p.shows("n9 is not a compute node")
	p.fill("nodes", "n1")
	p.until("!document.querySelector('script')") // so no update wipes the form
	p.confirm("You have reserved 1 node as course.0")
	p.commandSays("showres", "course.0")
	p.follow(`a[href="reservations/course.0/release"]`)
	p.confirm("You have released course.0")
	if list := p.site.run("showres"); strings.Contains(list, "course.") {
		p.t.Errorf("after its release: %s", list)
	}
}

// checkWhoMayNot sends the forms that are not offered, first without a login and then as an ordinary user.
func (p portal) checkWhoMayNot(job string) {
	for _, user := range []string{"", "daemon"} {
		cause := "Log in to see this page"
		if user != "" {
			p.logIn(user)
			cause = "operation not permitted"
		}
		for _, c := range []struct{ page, action string }{
			{"jobs/" + job, "jobs/" + job + "/delete"}, {"nodes/n1", "nodes/n1/offline"}, {"reservations", "reserve"},
		} {
			p.visit(c.page)
			p.until(`!document.querySelector("#actions, a[href$='/release']")`)
			form := fmt.Sprintf(`<form id=own method=post action="%s"><input name=key value=k><input name=nodes value=n1></form>`, p.site.url+c.action)
			p.until("document.body.insertAdjacentHTML('beforeend', " + strconv.Quote(form) + "), own.submit(), true")
			p.shows(cause)
		}
	}
	if trail := p.site.run("torsion audit --user daemon"); strings.Contains(trail, "delete") || strings.Contains(trail, "mark") || strings.Contains(trail, "reserve") {
		p.t.Errorf("a user who may not has acted: %s", trail)
	}
}

func (p portal) allowScripts(allow bool) {
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p portal) logIn(user string) {
	p.t.Helper()
	p.do(chromedp.Navigate(p.site.run("setpriv --reuid " + user + " --regid " + user + " --clear-groups torsion login")))
	p.shows(user + " Log out")
}

// submit gives the job's id without the server's name.
func (p portal) submit(script, options string) string {
	p.t.Helper()
	return strings.TrimSuffix(p.site.run("qsub "+options+" <<'END'\n"+script+"\nEND"), ".lab")
}

func (p portal) commandSays(script, text string) {
	p.t.Helper()
	eventually(p.t, script+" says "+text, func() bool { return strings.Contains(p.site.run(script), text) })
}

// press uses one of a page's actions.
func (p portal) press(label string) {
	p.t.Helper()
	p.until(`[...document.querySelectorAll("#actions a, #actions button")].find(b => b.innerText == ` + strconv.Quote(label) + `).click(), true`)
}

func (p portal) fill(name, value string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.querySelector(".question").elements[%q].value = %q, true`, name, value))
}

// confirm answers a question with the mouse.
func (p portal) confirm(outcome string) {
	p.t.Helper()
	p.until(`document.readyState == "complete" && document.querySelector(".question button") != null`)
	p.fits()
	p.do(chromedp.Click(chromedp.CSS(".question button")))
	p.tells(outcome)
}

func (p portal) tells(outcome string) {
	p.t.Helper()
	p.until(`document.readyState == "complete" && document.getElementById("notice").innerText.includes(` + strconv.Quote(outcome) + ")")
	p.fits()
}
