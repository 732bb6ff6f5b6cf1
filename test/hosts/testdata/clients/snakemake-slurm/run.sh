export USER="$(id -un)" # Snakemake guesses the account from this user's jobs
options='--slurm --jobs 4 --default-resources mem_mb=500 runtime=5 --max-status-checks-per-second 1'
snakemake total $options
cat total.txt
snakemake failing $options || true

# A shell makes its background commands ignore an interrupt.
env --default-signal=INT snakemake endless $options --verbose 2>endless.log &
until [ -e begun ]; do sleep 0.2; done
# Snakemake does not cancel a job whose state it is just asking for, so interrupt it right after an answer.
answers() { grep -c 'sacct output' endless.log; }
seen=$(answers || true)
while [ "$(answers)" = "$seen" ]; do sleep 0.05; done
sleep 0.1
kill -INT $!
wait $! || true
while [ "$(squeue -h)" ]; do sleep 0.2; done
echo states: $(sacct -nXP -o state | cut -d ' ' -f 1)
