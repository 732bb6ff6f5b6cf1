USER=$(id -un) Rscript run.R
