export CI=true # Snakemake then polls every second, not every ten
run() {
	snakemake --jobs 4 --drmaa ' -l nodes=1:ppn={threads},mem=500mb' --drmaa-log-dir logs "$@"
}
run total
cat total.txt
echo "logs: $(ls logs | grep -c '\.o[0-9]*$')"
run failing || echo the failing rule failed
