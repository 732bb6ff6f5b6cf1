# Command lines whose answers must be the same from Slurm and from Torsion. Both number jobs from 1, and agree until
# Slurm spends numbers on an array's elements or on a refusal, so those come last.
set -u
exec </dev/null

# show LINE prints the line, its output, the last line of its errors and its status. Torsion gives a cause of its own
# before Slurm's last line.
show() {
	echo "\$ $1"
	eval "$1" 2>stderr
	local status=$?
	tail -n 1 stderr | sed 's/^/stderr: /'
	echo "status $status"
}

# await TEXT LINE waits until the line prints the text. Slurm's accounting lags behind its queue, and
# gets a job's name and limits some seconds after its state.
await() {
	local end=$((SECONDS + 60))
	until [[ $(eval "$2" | xargs) == "$1" ]]; do
		((SECONDS < end)) || { echo "no '$1' from $2, but: $(eval "$2")" >&2; exit 1; }
		sleep 0.2
	done
}

# An idle cluster.
show 'sinfo'
show 'sinfo -s'
show 'sinfo -N | sort' # Slurm's threads decide the order of a node's partitions
show 'sinfo -p debug -o "%P|%a|%l|%D|%T|%N|%C|%c|%m|%G"'
show 'sinfo -N -p batch -O nodelist:6,cpus:5,memory:8,features:10,statelong'
show 'sinfo -R'
show 'squeue'
show 'scontrol show hostnames "n[1-2,08-10],gpu"'
show 'scontrol show hostlist n1,n2,n3,gpu'

# Jobs 1 to 3 end by themselves.
cat >steps.sh <<'END'
#!/bin/bash
#SBATCH -J steps -w n[1-2] -N 2 --ntasks-per-node=2 --mem=100M
#SBATCH --time=1:30 --output=%x-%j.out
env | grep -E '^SLURM_(JOB_(ID|NAME|USER|NODELIST|NUM_NODES|PARTITION|CPUS_PER_NODE)|N(TASKS|PROCS|NODES)|TASKS_PER_NODE|MEM_PER_NODE|CPUS_(ON_NODE|PER_TASK)|CLUSTER_NAME|SUBMIT_DIR|PROCID)=' | sort
srun -l printenv SLURMD_NODENAME SLURM_LOCALID SLURM_STEP_ID | sort -s -k1,1
srun -l -m cyclic printenv SLURMD_NODENAME | sort
srun -N1 -n1 -w n2 -J fails sh -c 'exit 4' 2>/dev/null
echo "srun: $?"
END
show 'sbatch steps.sh'
await COMPLETED 'sacct -nXP -j 1 -o state'
show 'cat steps-1.out'
show 'sbatch --parsable -w n3 --mem=100M -t 5 --wrap "echo out; echo err >&2; exit 3"'
await FAILED 'sacct -nXP -j 2 -o state'
show 'cat slurm-2.out'
show 'srun -J alone -w n1 -n 2 --mem=100M -t 5 -l printenv SLURM_PROCID 2>/dev/null | sort'

# Job 4 runs, 5 is held and 6 waits for it.
show 'sbatch -J runs -w n1 -c 2 --mem=1G -t 10 --comment="two words" --wrap "touch begun; exec sleep 600"'
show 'sbatch -J held -H -p debug -N 2 --mem=200M -t 20 --wrap true'
show 'sbatch -J a-name-that-is-cut -d afterok:4 --mem=200M -t 1-2 --wrap true'
await begun 'find . -name begun -printf %f'
await '4 None 5 JobHeldUser 6 Dependency' 'squeue -h -S i -o "%i %r"'
show 'squeue -S i'
show 'squeue -l -j 4,6 -S i | tail -n +2'
show 'squeue -h -S -i -o "%i|%j|%u|%t|%T|%P|%D|%C|%m|%l|%R|%E|%k|%Z"'
show 'squeue -t pd -S i -O jobid:4,name:.6,statecompact:4,reason,timelimit'
show 'squeue -h -w n1 -o "%i %B %N"'
show 'squeue -h -n held --me -p debug -o %i'
show 'sinfo -p batch'
show 'sinfo -h -p batch -o "%F %C"'
show 'scontrol show job 4 | grep -oE "\b(JobId|JobName|JobState|Reason|Dependency|Partition|TimeLimit|NodeList|BatchHost|NumNodes|NumCPUs|CPUs/Task|MinMemoryNode|WorkDir|StdOut|StdErr|StdIn|ExitCode)=\S*"'
show 'scontrol update JobId=5 JobName=renamed TimeLimit=15'
show 'scontrol uhold 6'
show 'squeue -h -j 5,6 -S i -o "%i %j %l %r"'
show 'scancel 5 6'
show 'scancel --name=runs'
await '' 'sacct -nP -j 1,2,3,4,5,6 -o state | grep -E "PENDING|RUNNING"'
await '' 'squeue -h'
await 'steps wrap alone runs renamed a-name-that-is-cut' 'sacct -nXP -j 1,2,3,4,5,6 -o jobname'
show 'squeue -t all -S i -o "%i %T"'
show 'sacct -j 1,2,3,4 -o jobid,jobname,partition,alloccpus,state,exitcode'
show 'sacct -P -j 1,2,3,4 -o jobid,jobidraw,state,exitcode,nnodes,ntasks,nodelist,timelimit,reqmem'
show 'sacct -X -p -j 5,6 -o jobid,jobname,user,state,exitcode,elapsed,nodelist,timelimit'
show 'sacct -nX -j 2 -j 4 -o jobid%-6,state%20,submit,start,end'
show 'sacct -nXP --name=steps -o jobid,workdir'

# Job 7 is an array.
show 'sbatch -H -J array -a 1-5:2%2 --mem=100M -t 5 -o %A_%a.out --wrap "env | grep ^SLURM_ARRAY | sort"'
show 'squeue'
show 'squeue -r -h -o "%i %F %K"'
show 'scontrol release 7'
await 6 'sacct -nP -j 7 -o jobname,state | grep -cE "(array|batch).COMPLETED"'
show 'sacct -nP -j 7 -o jobid,jobname,state'
show 'cat 7_3.out'

# Mistakes.
show 'sbatch -p nowhere --wrap true'
show 'sbatch -p debug -t 31 --wrap true'
show 'squeue -j 999'
show 'squeue -h -j 998,999'
show 'scontrol show job 999'
show 'sacct -n -j 999'
show 'scancel 999'

# Here Torsion's words are its own.
show 'sbatch -C nothing --wrap true 2>/dev/null'
show 'sbatch missing.sh 2>/dev/null'
show 'sbatch --no-such-option --wrap true 2>/dev/null'
show 'scontrol hold 999 2>&1 | grep -o "Invalid job id specified" | uniq'
