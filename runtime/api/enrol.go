package api

import (
	"context"
	"net/url"
)

// Enrolment asks for a host's certificate. It replaces any earlier key of that host.
type Enrolment struct {
	PublicKey string `json:"publicKey"` // PEM; the private key never leaves its host
}

// Credentials are what a mom needs beside its key, in PEM.
type Credentials struct {
	Certificate string `json:"certificate"`
	Authority   string `json:"authority"`
}

// Enrol certifies the key of a declared host. Only the server's own user may.
func (c *Client) Enrol(ctx context.Context, host string, e Enrolment) (Credentials, error) {
	return Call[Credentials](ctx, c, "POST", "/v1/hosts/"+url.PathEscape(host)+"/enrol", &e)
}

// EnrolMember certifies the key of a head's member of etcd. Only the server's own user may.
func (c *Client) EnrolMember(ctx context.Context, host string, e Enrolment) (Credentials, error) {
	return Call[Credentials](ctx, c, "POST", "/v1/hosts/"+url.PathEscape(host)+"/enrol-member", &e)
}
