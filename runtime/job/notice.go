package job

// Notice is something about a job that its owner may want mail about.
type Notice struct {
	Job *Job
	// Point is the letter of qsub -m: 'b' begun, 'e' ended, or 'a' aborted by the server or by someone else.
	Point  byte
	Reason string
}
