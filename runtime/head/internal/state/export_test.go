package state

var Edit = edit

// Receipts counts the requests that the state remembers.
func (s *State) Receipts() int { return len(s.requests.receipts) }
