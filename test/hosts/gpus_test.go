//go:build hosts

package hosts

import "testing"

// smiStandIn lists a GPU for each device file, in the reverse of their order.
const smiStandIn = `#!/bin/sh
[ "$1" = -q ] || { echo 'GPU-1, 50, 100'; exit; }
echo '<nvidia_smi_log>'
for i in 2 1 0; do
	[ $i = 0 ] && model='Tesla T4' || model='NVIDIA A100-PCIE-40GB'
	[ -e /dev/nvidia$i ] || continue
	echo "<gpu id=\"00000000:$((90 - i)):00.0\"><product_name>$model</product_name><uuid>GPU-$i</uuid><minor_number>$i</minor_number></gpu>"
done
echo '</nvidia_smi_log>'
`

func TestGPUsAreFoundAndFenced(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", killDelay: 1}
		queues: batch: {}
		nodes: node2: {np: 2, gpus: 2}`)
	b.Until("node1", "/usr/local/bin/pbsnodes -ln | grep 'down.*2 declared, but 0 found'")

	// The stand-ins are the kernel's full, random and urandom. The third GPU is not declared.
	t.Cleanup(func() { b.Root("node2", "rm -f /dev/nvidia[0-2] /usr/bin/nvidia-smi") })
	b.Put("root", "node2", "/usr/bin/nvidia-smi", smiStandIn)
	b.Root("node2", "chmod 755 /usr/bin/nvidia-smi && for i in 2 1 0; do mknod -m 666 /dev/nvidia$i c 1 $((7 + i)); done").Exits(0)
	b.Until("node1", "/usr/local/bin/pbsnodes node2 | grep 'state = free'")

	const job = `
		cat >job <<-'END'
			for i in 0 1 2; do head -c1 /dev/nvidia$i >/dev/null 2>&1 && open=$open$i; done
			echo "gpus [$CUDA_VISIBLE_DEVICES] open [$open]"
			sleep 600
		END
	`
	b.As("alice", "node1", scriptHelpers+job+`
		id=$(qsub -N first -l gpus=a100:1 job)
		await sh -c "qcat $id | grep -F 'gpus [0] open [1]'"
		await sh -c "qstat -f $id | grep 'resources_used.gpuutil = 50'"`).Exits(0)
	b.Root("node2", "systemctl restart torsion-mom").Exits(0)
	b.As("alice", "node1", scriptHelpers+job+`
		second=$(qsub -l gpus=1 job)
		await sh -c "qcat $second | grep -F 'gpus [0] open [0]'"
		first=$(qselect -N first -s R)
		qdel $first $second
		none=$(qsub job)
		await sh -c "qcat $none | grep -F 'gpus [] open []'"
		qdel $none
		for id in $first $second $none; do await ended $id; done
		qstat -f $first | grep 'resources_used.gpumem = 102400kb'`).Exits(0)
}
