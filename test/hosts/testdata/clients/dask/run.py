import os
import subprocess
import time

from dask.distributed import Client
from dask_jobqueue import SLURMCluster


def output(command):
    return subprocess.check_output(command, shell=True, text=True).split()


options = {"host": "127.0.0.1", "dashboard_address": None}
with SLURMCluster(cores=1, memory="1GB", queue="batch", log_directory="logs", scheduler_options=options) as cluster:
    cluster.scale(jobs=2)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        print("squares:", client.gather(client.map(pow, [1, 2, 3], [2, 2, 2])))
        print("error:", type(client.submit(int, "no number").exception()).__name__)
        print("workers' jobs:", sorted(client.run(os.getenv, "SLURM_JOB_ID").values()))
while output("squeue -h"):
    time.sleep(0.2)
print("logs:", sorted(os.listdir("logs")))

# Closing asks workers to leave, and only then runs scancel. A job that has not begun shows the latter.
with SLURMCluster(cores=1, memory="1GB", job_extra_directives=["--hold"], scheduler_options=options) as cluster:
    cluster.scale(jobs=1)
    while not all(getattr(job, "job_id", None) for job in cluster.workers.values() or [None]):
        time.sleep(0.2)
print("held job:", *output("sacct -nXP -j 2 -o state"))
