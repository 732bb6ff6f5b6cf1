package spec

// Mail says how the server sends mail about jobs.
type Mail struct{}
