package api

import (
	"context"
	"io"
)

// Backup streams the server's whole state, as it was at one moment. Only the server's own user may.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return Open[None](ctx, c, "GET", "/v1/backup", nil)
}
