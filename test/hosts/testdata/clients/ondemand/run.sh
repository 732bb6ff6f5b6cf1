# The command lines of Open OnDemand's Slurm adapter (ood_core 0.31), for a site that names its cluster.
us=$(printf '\037')
fields='Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature ArrayJobID GroupName
	GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed
	ReqNodes NodeList Command Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName UserID
	Reservation SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-alloc tres-per-node'
format=$(printf "%s:$us," $fields)

# The adapter skips all up to the first line that ends with the separator, and splits the rest at it.
list() {
	squeue --all --states=all --noconvert -O "$format" "$@" -M lab >list
	sed "0,/$us\$/d" list | awk -F "$us" '{ print NF - 1 " fields:", $2, $18, $35, $22, $31, $5 }'
}
await() { until list -j "$id" | grep -q " $1 "; do sleep 0.2; done; }

id=$(printf '#!/bin/bash\necho "greeting: $GREETING" >said\nsleep 600\n' | GREETING=hello sbatch -H --no-requeue -D "$PWD" \
	--mail-type NONE -J sys/dashboard/jupyter -i /dev/null -o "$PWD/output.log" -p batch -A chem -t 00:10:00 -n 2 \
	--export GREETING --parsable -M lab)
id=${id%;*}
list -u "$(id -un)"
scontrol release "$id" -M lab
await R
until [ -s said ]; do sleep 0.2; done
cat said

later=$(printf '#!/bin/bash\ntrue\n' | sbatch --begin "$(date -d tomorrow +%FT%T)" -d "afterok:$id" --export NONE --parsable -M lab)
later=${later%;*}
scontrol hold "$later" -M lab
echo "held: $(squeue -h -j "$later" -o %r)"

echo "cluster: $(sinfo '-aho %F/%C' -M lab | xargs)"
sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong -M lab | awk '{ print "node:", $1, $2, $4 }'
sinfo -ho "$(printf '\036')%c$us%n$us%f" -M lab | tr '\036\037' '<|'
scontrol show part -o -M lab | tr ' ' '\n' | grep -E '^(PartitionName|AllowAccounts|TotalCPUs)=' | xargs
sacctmgr -nP show users withassoc format=account,qos where "user=$(id -un)" cluster=lab

scancel "$later" -M lab
scancel "$id" -M lab
await CA
sacct -P --delimiter "$us" -n --units G --allocations -j "$id" -M lab \
	-o User,Group,JobId,JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,TotalCPU,MaxRSS,Partition,Submit,Start,End,ReqTRES |
	awk -F "$us" '{ print "history:", NF, $3, $4, $7, $9, $10 }'
squeue --all --states=all --noconvert -O "$format" -j 999 -M lab || true
