package sched

func (s *pass) responsive(j *Job) rank {
	return rank{level: j.priorities[QOS], score: j.XFactor(s.waited(j))}
}

func (s *pass) responsiveBackfill(j *Job) rank { return s.responsive(j) }
