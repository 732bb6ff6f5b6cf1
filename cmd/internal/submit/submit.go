// Package submit is what qsub, sbatch, srun and salloc share in making a job.
package submit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/nodes"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Caller describes this process to a request in Slurm's words.
func Caller(ctx context.Context, client *api.Client) (request.Caller, error) {
	umask := syscall.Umask(0)
	syscall.Umask(umask)
	dir, err := os.Getwd()
	return request.Caller{
		Dir: dir, Environ: os.Environ(), Umask: umask,
		Nodes: func(queue string) ([]api.Node, error) { return nodesOf(ctx, client, queue) },
		Walltimes: func(name string) (usual, most resource.Duration, err error) {
			q, err := queueOf(ctx, client, name)
			return q.Default.Walltime, q.Max.Walltime, err
		},
	}, err
}

// queueOf is a queue, or the default, with the server's walltimes where it has none. The submission reports one that does not exist.
func queueOf(ctx context.Context, client *api.Client, name string) (found spec.Queue, err error) {
	cluster, err := client.Cluster(ctx)
	for _, q := range cluster.Queues {
		if q.Name == cmp.Or(name, cluster.Settings.DefaultQueue) {
			found = q.Queue
		}
	}
	found.Default.Walltime = cmp.Or(found.Default.Walltime, cluster.Settings.Default.Walltime)
	found.Max.Walltime = cmp.Or(found.Max.Walltime, cluster.Settings.Max.Walltime)
	return found, err
}

// nodesOf lists the nodes that the jobs of a queue, or of the default, can get.
func nodesOf(ctx context.Context, client *api.Client, queue string) (usable []api.Node, err error) {
	cluster, err := nodes.Load(ctx, client)
	if err != nil {
		return nil, err
	}
	candidates := cluster.Nodes // the submission reports a queue that does not exist
	for _, p := range cluster.Partitions {
		if p.Name == cmp.Or(queue, cluster.Settings.DefaultQueue) {
			candidates = p.Nodes
		}
	}
	for _, n := range candidates {
		if !n.Draining && n.NP > 0 {
			usable = append(usable, n.Node)
		}
	}
	return usable, nil
}

// Hosts lists the names of the cluster's hosts.
func Hosts(ctx context.Context, client *api.Client) (names []string, err error) {
	status, err := client.StatusWithoutJobs(ctx)
	for _, h := range status.Hosts {
		names = append(names, h.Name)
	}
	return names, err
}

// FirstThatTakes tries the queues in turn, or else the default. If all refuse the job, it gives the first refusal.
func FirstThatTakes(queues []string, send func(queue string) (api.Receipt, error)) (api.Receipt, error) {
	if len(queues) == 0 {
		return send("")
	}
	var first error
	for _, queue := range queues {
		receipt, err := send(queue)
		// After any other failure the job may have been stored, and must not be sent again.
		refusal, isRefusal := errors.AsType[*api.Error](err)
		if !isRefusal || !slices.Contains([]api.Code{api.ExceedsLimits, api.UnknownNode, api.QueueDisabled, api.QueueDenied,
			api.Unauthorized, api.QueueFull, api.UserQueueFull, api.NoRoute}, refusal.Code) {
			return receipt, err
		}
		first = cmp.Or(first, err)
	}
	return api.Receipt{}, first
}
