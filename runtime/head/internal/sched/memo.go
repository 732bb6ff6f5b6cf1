package sched

// memo keeps answers by a request's key or fit. Each takes up to half a kilobyte, so a full one begins anew.
type memo[T any] struct{ known map[string]T }

const maxAnswers = 20_000

func (m *memo[T]) get(key string, workOut func() T) T {
	answer, known := m.known[key]
	if known {
		return answer
	}
	answer = workOut()
	switch len(m.known) {
	case 0:
		m.known = map[string]T{}
	case maxAnswers:
		clear(m.known)
	}
	m.known[key] = answer
	return answer
}
