package job

// InTmpDir, as a job's InitDir, starts it in its own temporary folder, whose path only the node knows.
const InTmpDir = "$TMPDIR"

// StartDir is InitDir on a node where the job has that temporary folder. It is empty for the home folder.
func (o *Options) StartDir(tmpDir string) string {
	if o.InitDir == InTmpDir {
		return tmpDir
	}
	return o.InitDir
}
