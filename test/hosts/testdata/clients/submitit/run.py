import os
import pathlib
import time

import submitit


def rank():
    return submitit.JobEnvironment().global_rank


def linger():
    pathlib.Path("begun").touch()
    time.sleep(600)


def await_state(job, state):
    while not job.get_info(mode="force").get("State", "").startswith(state):
        time.sleep(0.2)


executor = submitit.AutoExecutor(folder="logs")
print("executor:", executor.cluster)
executor.update_parameters(timeout_min=5, mem_gb=1, slurm_partition="batch", slurm_array_parallelism=2)

cancelled = executor.submit(linger)
squares = executor.map_array(pow, [1, 2, 3], [2, 2, 2])
failing = executor.submit(int, "no number")
executor.update_parameters(nodes=2, tasks_per_node=1)
ranks = executor.submit(rank)

while not os.path.exists("begun"):
    time.sleep(0.2)
cancelled.cancel()

print("squares:", [job.result() for job in squares])
print("ranks:", ranks.results())
print("error reported:", "invalid literal" in str(failing.exception()))
for job in squares:
    await_state(job, "COMPLETED")
await_state(failing, "FAILED")
await_state(cancelled, "CANCELLED")
print("cancelled job is done:", cancelled.done())
