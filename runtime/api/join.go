package api

import (
	"context"
	"net/url"
	"time"
)

// JoinSecret describes a secret with which bare nodes may join.
type JoinSecret struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Author  string    `json:"author"`
}

// JoinFile is the secret itself, as a node's image has it.
type JoinFile struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// Servers is the address and port of each head.
	Servers []string `json:"servers"`
	// Key is the secret part, in PEM. The server does not keep it.
	Key string `json:"key"`
	Credentials
	// SSHUID is the administrator who made it through sudo, and whom mom.login must not lock out.
	SSHUID int `json:"sshUID,omitempty"`
}

// JoinChange says who makes or revokes a secret.
type JoinChange struct {
	Author string `json:"author,omitempty"`
}

// NewJoinSecret makes one. Root only, as are the next two.
func (c *Client) NewJoinSecret(ctx context.Context, by JoinChange) (JoinFile, error) {
	return Call[JoinFile](ctx, c, "POST", "/v1/join-secrets", &by)
}

// JoinSecrets lists those that are valid, oldest first.
func (c *Client) JoinSecrets(ctx context.Context) ([]JoinSecret, error) {
	return Get[[]JoinSecret](ctx, c, "/v1/join-secrets")
}

// RevokeJoinSecret lets no further node join with one. Those that have joined stay.
func (c *Client) RevokeJoinSecret(ctx context.Context, id string, by JoinChange) error {
	return post(ctx, c, "/v1/join-secrets/"+url.PathEscape(id)+"/revoke", by)
}
