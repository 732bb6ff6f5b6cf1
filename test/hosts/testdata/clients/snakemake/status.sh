#!/bin/sh
# Judges a job from its XML, as the status command of Snakemake's TORQUE profile does.
xml=$(qstat -f -x "$1" 2>&1) || { echo failed; exit; }
case $xml in
*'<job_state>C<'*'<exit_status>0<'*) echo success ;;
*'<job_state>C<'*) echo failed ;;
*) echo running ;;
esac
