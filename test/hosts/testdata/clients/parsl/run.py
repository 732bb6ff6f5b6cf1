import time

import parsl
from parsl.app.errors import BashExitFailure
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider


@parsl.python_app
def square(n):
    import os

    return n * n, "SLURM_STEP_ID" in os.environ


@parsl.bash_app
def fail():
    return "exit 3"


def end_of(job):
    while not (status := provider.status([job])[0]).terminal:
        time.sleep(0.2)
    return status.state.name


provider = SlurmProvider(partition="batch", nodes_per_block=2, launcher=SrunLauncher(), cmd_timeout=60)
executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.5)):
    print("squares:", [future.result() for future in [square(2), square(3)]])
    error = fail().exception()
    print("exit code:", isinstance(error, BashExitFailure) and error.exitcode)
    [block] = provider.resources
# Leaving cancelled the block of workers.
print("block:", end_of(block))

provider.script_dir = "."
good = provider.submit("true", 1)
bad = provider.submit("exit 3", 1)
print("jobs:", end_of(good), end_of(bad))
