package job

// Size is how many jobs a record stands for. An array's stands for the waiting elements that have none of their own.
func (j *Job) Size() int {
	if j.Array != nil {
		return j.Array.Pending.Len()
	}
	return 1
}
