package relay

import (
	"context"
	"net"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// openFiles lets a job's first node reach, as the owner, the hosts that the job names. Only
// the current attempt may, so a copy that was given up for lost can overwrite nothing.
func (r *Relay) openFiles(host string, f link.Files) (net.Conn, error) {
	v := r.View()
	j, rank := v.Current(host, f.Key)
	if j == nil || rank != 0 || !slices.Contains(fileHosts(j), f.Host) {
		return nil, refusal.Errorf(refusal.Unauthorized, "%s has no current attempt of job %s with files on %.80s", host, f.Job, f.Host)
	}
	target := v.MomFor(f.Host, host)
	if target == "" {
		return nil, refusal.Errorf(refusal.UnknownNode, "%s is not a host of the cluster, and no usecp rule matches", f.Host)
	}
	return r.Dial(context.Background(), target, link.Open{Key: f.Key, FilesOf: &link.Owner{User: j.Owner, Group: j.Group}})
}

func fileHosts(j *job.Job) []string {
	hosts := []string{j.SubmitHost, j.Stdout.Host, j.Stderr.Host}
	for _, file := range slices.Concat(j.StageIn, j.StageOut) {
		hosts = append(hosts, file.Remote.Host)
	}
	return hosts
}
