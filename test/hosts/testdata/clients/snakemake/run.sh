export CI=true # Snakemake then polls every second, not every ten
run() {
	snakemake --jobs 4 --cluster 'qsub -l nodes=1:ppn={threads},mem=500mb' --cluster-cancel qdel "$@"
}
run total
cat total.txt
echo "jobs that succeeded: $(qstat -f | grep -c 'exit_status = 0')"
run failing --cluster-status 'sh status.sh' || echo the failing rule failed
