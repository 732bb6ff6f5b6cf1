Rscript run.R
