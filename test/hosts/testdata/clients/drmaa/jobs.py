import os
import subprocess
import time
from pathlib import Path

import drmaa
from drmaa import JobControlAction as Action, JobState as State

here = os.getcwd()


def raises(error, call, *args):
    try:
        call(*args)
    except error as raised:
        return str(raised)
    raise AssertionError(f"{call.__name__}{args} did not raise {error.__name__}")


def template(script, *args, **attributes):
    return drmaa.JobTemplate(remoteCommand="/bin/sh", args=["-c", script, "sh", *args], **attributes)


def reach(job, state):
    while s.jobStatus(job) != state:
        time.sleep(0.02)


with drmaa.Session() as s:
    assert (s.contact, str(s.version)) == ("lab", "1.0") and "Torsion" in s.drmsInfo
    assert "drmaa_wd" in template("").attributeNames

    # Text reaches the job as it is.
    words = ["a b", "it's", '"$HOME"', "", "x\r\n#PBS -h\n", "é\\"]
    values = {"A": "x,y", "B": '"quoted"', "C": "end\\", "D": "", "PATH": "/usr/bin:/bin:/own"}
    Path("in").write_text("input")
    jt = template('printf "%s|" "$@" "$A" "$B" "$C" "$D" "$PATH" "$PWD" $PBS_NP $PBS_JOBNAME $PBS_WALLTIME; cat; echo ! >&2; exit 3', *words,
                  jobEnvironment=values, workingDirectory=here, jobName="named", joinFiles=True, inputPath=":in",
                  outputPath=":$drmaa_wd_ph$/out", nativeSpecification="-l nodes=1:ppn=2", hardWallclockTimeLimit=b"1:00")
    assert jt.args[3:] == words and jt.jobEnvironment == values
    job = s.runJob(jt)
    info = s.wait(job)
    assert (info.jobId, info.hasExited, info.exitStatus, info.wasAborted) == (job, True, 3, False), info
    assert int(info.resourceUsage["end_time"]) >= int(info.resourceUsage["start_time"]) > 0
    output = Path("out").read_bytes().decode()
    assert output == "|".join([*words, *values.values(), here, "2", "named", "60", "input!\n"]), output
    assert s.jobStatus(job) == State.FAILED
    raises(drmaa.InvalidJobException, s.wait, job)

    # Bulk jobs.
    jobs = s.runBulkJobs(template('echo "$1"', "$drmaa_incr_ph$", outputPath=f":{here}/part.$drmaa_incr_ph$.txt"), 1, 5, 2)
    s.synchronize([s.JOB_IDS_SESSION_ALL])
    assert [s.jobStatus(job) for job in jobs] == [State.DONE] * 3
    assert sorted(s.wait(s.JOB_IDS_SESSION_ANY, s.TIMEOUT_NO_WAIT).jobId for _ in jobs) == jobs
    assert [Path(f"part.{i}.txt").read_text() for i in (1, 3, 5)] == ["1\n", "3\n", "5\n"], os.listdir()
    raises(drmaa.InvalidJobException, s.wait, s.JOB_IDS_SESSION_ANY)

    # Control.
    job = s.runJob(template("touch started; exec sleep 600", workingDirectory=here, jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE))
    assert s.jobStatus(job) == State.USER_ON_HOLD
    raises(drmaa.ExitTimeoutException, s.wait, job, s.TIMEOUT_NO_WAIT)
    raises(drmaa.errors.SuspendInconsistentStateException, s.control, job, Action.SUSPEND)
    s.control(job, Action.RELEASE)
    while not os.path.exists("started"):
        time.sleep(0.02)
    raises(drmaa.errors.HoldInconsistentStateException, s.control, job, Action.HOLD)
    s.control(job, Action.SUSPEND)
    reach(job, State.SYSTEM_SUSPENDED)
    s.control(job, Action.RESUME)
    reach(job, State.RUNNING)
    s.control(job, Action.TERMINATE)
    info = s.wait(job)
    assert (info.hasExited, info.hasSignal, info.terminatedSignal, info.exitStatus) == (False, True, "SIGTERM", 143), info
    s.control(job, Action.TERMINATE)

    jobs = s.runBulkJobs(template("true", startTime="2099/01/01 00:00 +01:00"), 1, 2000, 1)
    assert "<Execution_Time>4070905200<" in subprocess.check_output(["qstat", "-x", jobs[0]], text=True)
    s.control(s.JOB_IDS_SESSION_ALL, Action.HOLD)
    assert s.jobStatus(jobs[-1]) == State.USER_ON_HOLD
    s.control(s.JOB_IDS_SESSION_ALL, Action.TERMINATE)
    ends = [s.wait(s.JOB_IDS_SESSION_ANY) for _ in jobs]
    assert {end.jobId for end in ends} == set(jobs) and all(end.wasAborted and end.exitStatus != 0 for end in ends)

    # Refusals name the cause.
    assert "nowhere" in raises(drmaa.DeniedByDrmException, s.runJob, template("true", jobCategory="nowhere"))
    for native, cause in {"-l mem=lots": "mem", "--nonsense": "nonsense", "-I": "terminal", "stray": "stray", "-N": "needs an argument"}.items():
        assert cause in raises(drmaa.InvalidAttributeValueException, s.runJob, template("true", nativeSpecification=native)), native
    raises(drmaa.InvalidAttributeValueException, s.runJob, s.createJobTemplate())
    assert "bytes" in raises(drmaa.errors.InvalidAttributeFormatException, setattr, jt, "hardWallclockTimeLimit", 60)

print("drmaa passed")
