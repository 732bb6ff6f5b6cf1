package delivery

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestUsecp(t *testing.T) {
	rules := []spec.Usecp{{Host: "*.lab.test", From: "/home/", To: "/nfs/home/"}, {Host: "*", From: "/data", To: "/"}, {Host: "whole", From: "/", To: "/mnt"}}
	for p, want := range map[job.Path]string{
		{Host: "Login.lab.test", Path: "/home/a/o"}:   "/nfs/home/a/o",
		{Host: "login.lab.test", Path: "/home/logs/"}: "/nfs/home/logs/",
		{Host: "login.lab.test", Path: "/home2/o"}:    "",
		{Host: "login.lab.test", Path: "/home/../o"}:  "",
		{Host: "other", Path: "/home/a/o"}:            "",
		{Host: "whole", Path: "/data/o"}:              "/o",
		{Host: "whole", Path: "/etc/o"}:               "/mnt/etc/o",
	} {
		if got, ok := MapPath(rules, p); got != want || ok != (want != "") {
			t.Errorf("%s gives %q, want %q", p, got, want)
		}
	}
}
