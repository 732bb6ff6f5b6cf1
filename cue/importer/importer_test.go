package importer

import (
	"slices"
	"strings"
	"testing"
)

func file(name, text string) File { return File{name, []byte(text)} }

func TestAccessIsNeverSilentlyWidened(t *testing.T) {
	im := mustImport(t, Site{Qmgr: file("q", `
		c q deny enabled=t,acl_user_enable=t,acl_users=-bob
		s q deny acl_users += *
		c q empty enabled=t,acl_group_enable=t
		c q own enabled=t,acl_user_enable=t,acl_users="ann,cy"
		c q types disallowed_types=interactive
		s s acl_user_enable=t,acl_users="ann,bob",server_name=head,managers=ann@laptop`), Maui: file("m", "ADMIN1 root dee")})
	im.has(`
		queues/deny/enabled = false
		queues/empty/acl = {"users":["ann","bob"],"groups":[]}
		queues/own/acl = {"users":["ann"]}
		queues/types/enabled = false
		server/queryOtherJobs = false
		server/managers = null
		server/operators = null`)
	im.reports(`q:2: unsupported: .*queue deny is disabled`, `q:6: unsupported: .*disallowed_types`,
		`q:7: unsupported: .*ann@laptop has no rights`, `m:1: unsupported: .*dee cannot`, `Any group of a user now counts for the acl.groups of empty`)
}

func TestAHandWrittenScript(t *testing.T) {
	im := mustImport(t, Site{Qmgr: file("q", `#!/bin/sh
		sudo qmgr -c "set server default_queue = in"
		qmgr -c 'create queue in queue_type=route'
		Qmgr: set queue in route_destinations = batch@localhost
		create queue batch; create queue gone; set queue gone resources_default.mem = 1gb; delete queue gone
		active queue batch
		set queue resources_default.walltime = 9:00:00, resources_max.walltime = 3600, route_destinations = in2
		set queue batch acl_hosts = n2
		create queue in2 queue_type = e
		create node n3 np=2,properties=big
		p s`), Nodes: file("n", "n[1-2] np = 2 big\nhead:ts\nN1 np=9"), Maui: file("m", "SERVERHOST head.lab")})
	im.has(`
		server/name = "head.lab"
		server/hosts = ["head"]
		server/defaultQueue = "in"
		queues/in/route = ["batch"]
		queues/batch = {"enabled":false,"started":false,"max":{"walltime":"01:00:00"},"hosts":["n2"]}
		queues/gone = null
		nodes = {"head":{"np":1,"timeshared":true},"n[1-3]":{"np":2,"properties":["big"]}}`)
	im.reports(`q:7: unsupported: .*default of 09:00:00 is above`, `q:7: had no effect: .*type is not Route`, `n:3: had no effect: .*N1 is already on line 1`)
}

func TestWhatMauiIgnoredStaysOff(t *testing.T) {
	im := mustImport(t, Site{Maui: file("m", `
		QOSCFG[hi] PRIORITY=100000 FLAGS=PREEMPTOR
		QOSCFG[unused] MAXJOB=1
		CLASSCFG[high] QDEF=hi MAXPROC[USER:ann]=8
		FSPOLICY PSDEDICATED
		FSUSERWEIGHT 5
		USERCFG[ann] FSTARGET=20 QDEF=typo MAXWC=1:30 MAXMEM=2048
		nodeaccesspolicy SINGLEJOB
		QUEUETIMEWEIGHT 2.5
		#INCLUDE more.cfg`)})
	im.has(`
		qos = {"hi":{},"typo":{}}
		queues/high/qos = "hi"
		users/ann = {"qos":"typo","limits":{"walltime":"01:30:00","mem":"2gb"}}
		scheduler/nodeAccess = "shared"
		scheduler/nodeAllocation = "last"
		scheduler/weights/queueTime = 2`)
	im.reports(`m:2: had no effect: .*QOSWEIGHT is 0`, `m:3: had no effect`, `m:4: had no effect: .*MAXPROC\[USER`, `m:5: had no effect: .*DEDICATEDPS`,
		`m:6: had no effect`, `m:8: had no effect: .*upper case`, `m:10: unsupported: .*more.cfg is not read`)

	// The suggestions are CUE that can be switched on.
	var suggested []string
	for _, e := range im.Entries {
		suggested = append(suggested, e.Suggestion)
	}
	if s, findings := compile(map[string][]byte{"a.cue": im.CUE, "b.cue": []byte(strings.Join(suggested, "\n"))}); s == nil || !s.QOS["hi"].Preemptor || s.Scheduler.NodeAccess != "singleJob" {
		t.Errorf("with the suggestions: %v", findings)
	}
}

func TestAnEmptyDumpIsPointedOut(t *testing.T) {
	mustImport(t, Site{Qmgr: file("q", "#\n")}).reports(`q has no settings`)
}

func TestReservations(t *testing.T) {
	im := mustImport(t, Site{Nodes: file("n", "node-[1-12] np=8"), Maui: file("m", `
		SRCFG[wide] HOSTLIST=NODE-1 PERIOD=INFINITY USERLIST=ann:bob
		SRCFG[narrow] HOSTLIST=^node-[0-13]$,node-5 STARTTIME=20:00 ENDTIME=6:00:00 TIMELIMIT=0:30
		SRCFG[none] HOSTLIST=nosuch
		SRCFG[weekend] PERIOD=WEEK STARTTIME=5:18:00:00 ENDTIME=1:06:00:00 TASKCOUNT=12 RESOURCES=PROCS:2;MEM:100`)})
	im.has(`
		reservations/wide = {"hosts":["node-[1,10-12]"],"users":["ann","bob"]}
		reservations/narrow = {"hosts":["node-[1,3,5]"],"start":"20:00","end":"06:00","maxWalltime":"00:30:00"}
		reservations/none = null
		reservations/weekend = {"days":["fri"],"start":"18:00","endDay":"mon","end":"06:00","count":3,"procs":8}`)
	im.reports(`m:2: .*warning: .*also takes node-\[10-12\]`, `m:3: .*warning: .*only node-\[1,3,5\]`, `m:4: had no effect`, `m:5: unsupported: .*not MEM:100`)
}

func TestALineThatCannotBeReadIsNamed(t *testing.T) {
	r, err := Import(Site{
		Qmgr:      file("q", "create queue a\nfrob\nset queue a enabled = perhaps\n"+strings.Repeat("x", 70_000)),
		Nodes:     file("n", "n1 np=many\n../n2"),
		MomConfig: file("c", "$usecp /home /home\n$tmpdir"),
		Maui:      file("m", "USERCFG[ann MAXJOB=1\nUSERCFG[ann] MAXJOB=x MAXPROC\nQOSWEIGHT\nSRCFG[a] HOSTLIST=("),
	})
	if err != nil {
		t.Fatal(err)
	}
	var named []string
	for _, e := range r.Entries {
		if e.Outcome == Unreadable {
			named = append(named, e.String()[:3])
		}
	}
	if want := strings.Fields("q:2 q:3 q:4 n:1 n:2 c:1 c:2 m:1 m:2 m:2 m:3 m:4"); r.CUE != nil || !slices.Equal(named, want) {
		t.Errorf("named %v", named)
	}
	if _, err := Import(Site{Nodes: File{"n", make([]byte, MaxInput+1)}}); err == nil || !strings.Contains(err.Error(), "larger than 8 MiB") {
		t.Errorf("with too large a file: %v", err)
	}
}

// FuzzImport relies on Import compiling its own result.
func FuzzImport(f *testing.F) {
	f.Add("c q a queue_type=r,route_destinations=a\ns q a acl_hosts=n1\ns s managers+=a@b", "n[1-2] np=2 x", "$usecp a,b:/x /y\n$node_check_interval 0",
		"CLASSCFG[a] QDEF=x MAXJOB=1,2\nSRCFG[r] HOSTLIST=n TASKCOUNT=3 RESOURCES=PROCS:1 PERIOD=WEEK\nNODECFG[n1] PARTITION=p")
	f.Add("create resource r type=string\nc n n[0] Mom=n\ns n n[0] resources_available.ncpus=2,resources_available.r=x,queue=a\nc q a\n"+
		"s s max_run_res.mem=[u:PBS_GENERIC=1gb],acl_logic_or=y\ns q a max_queued=[o:PBS_ALL=3],default_chunk.r=x", "", "", "")
	f.Fuzz(func(t *testing.T, qmgr, nodes, mom, maui string) {
		r, err := Import(Site{file("q", qmgr), file("n", nodes), file("c", mom), file("m", maui)})
		if err != nil && !strings.Contains(err.Error(), "cannot be carried over") {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		for _, e := range r.Entries {
			if strings.ContainsAny(e.String()+e.Suggestion, "\r\n\x1b") || e.Outcome != Carried && e.Note == "" {
				t.Errorf("%q", e)
			}
		}
	})
}
