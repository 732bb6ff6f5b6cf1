package link

// Stream is the purpose of a connection that carries bytes.
type Stream struct {
	// Token answers an Open.
	Token string `json:"token,omitempty"`
}

// Open asks a mom for a connection whose greeting has this token.
type Open struct {
	Token string `json:"token"`
}
