package api

import (
	"context"
	"net/url"
)

// These bound a question about members: the users that it names, and the memberships in its answer.
const MaxMembers, MaxMemberships = 100, 50_000

// Member is a user, with what their jobs may be charged to.
type Member struct {
	User string `json:"user"`
	// Operator and Manager are their rights from the caller's host. A manager is an operator too.
	Operator bool `json:"operator,omitempty"`
	Manager  bool `json:"manager,omitempty"`
	// DefaultAccount is that of a job which names none.
	DefaultAccount string `json:"defaultAccount,omitempty"`
	// Memberships are in the order of the accounts. A user without any has one whose Account is empty.
	Memberships []Membership `json:"memberships"`
}

// Membership is an account that a user may charge.
type Membership struct {
	Account string `json:"account,omitempty"`
	// QOS is the default in the default queue, and AllowedQOS those that may be asked for in some queue.
	QOS        string   `json:"qos,omitempty"`
	AllowedQOS []string `json:"allowedQOS,omitempty"`
}

// Members describes those of the users who exist and whose jobs the caller may see, by name.
// Without any it describes the caller, those whom the settings name, and those who have run a job.
func (c *Client) Members(ctx context.Context, users ...string) ([]Member, error) {
	return Get[[]Member](ctx, c, "/v1/members?"+url.Values{"user": users}.Encode())
}
