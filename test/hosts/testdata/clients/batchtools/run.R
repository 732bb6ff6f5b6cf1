library(batchtools)
registry <- function(name) {
  reg <- makeRegistry(file.dir = name, seed = 1)
  reg$cluster.functions <- makeClusterFunctionsTORQUE("torque.tmpl", scheduler.latency = 0)
  reg
}

reg <- registry("plain")
batchMap(function(x) x^2, 1:3)
submitJobs()
stopifnot(waitForJobs(sleep = 0.5))
cat("squares:", unlist(reduceResultsList()), "\n")

reg <- registry("array")
ids <- batchMap(function(x) x + 1, 1:3)
ids$chunk <- 1L
submitJobs(ids, resources = list(chunks.as.arrayjobs = TRUE))
stopifnot(waitForJobs(sleep = 0.5))
cat("array:", unlist(reduceResultsList()), "\n")

reg <- registry("killed")
batchMap(Sys.sleep, 500)
submitJobs()
while (nrow(findRunning()) == 0) Sys.sleep(0.2)
cat("running:", nrow(findRunning()), "\n")
stopifnot(killJobs()$killed)
while (length(reg$cluster.functions$listJobsRunning(reg)) > 0) Sys.sleep(0.2)
cat("left after killJobs:", nrow(findOnSystem()), "\n")
