package remote

import (
	"context"
	"errors"
	"fmt"
)

// becomeRoot finds how to run commands through sudo. Each sudo words its refusals
// differently, and all end with status 1, so any refusal is answered with the password.
func (d *Dialer) becomeRoot(ctx context.Context, c *Conn, user string) error {
	c.sudo = []string{"env", "LC_ALL=C", "sudo", "-n"}
	_, err := c.Run(ctx, nil, "true")
	if HasStatus(err, 1) {
		err = d.usePassword(ctx, c, user, err)
	}
	if err != nil {
		return fmt.Errorf("%s cannot act as root through sudo: %w", user, err)
	}
	return nil
}

func (d *Dialer) usePassword(ctx context.Context, c *Conn, user string, refusal error) error {
	password, err := d.passwords.get(user, func() (string, error) {
		d.asking.Lock()
		defer d.asking.Unlock()
		return d.user.Secret("sudo password for " + user + ": ")
	})
	if err != nil {
		return errors.Join(refusal, fmt.Errorf("sudo needs a password: %w", err))
	}
	// With -k sudo reads the password every time, or never if PAM lets the user in without one.
	c.sudo = []string{"sudo", "-k", "-S", "-p", ""}
	c.typed = password + "\n"
	const unread = 3
	_, err = c.Run(ctx, nil, "sh", "-c", fmt.Sprintf("if read -r line; then exit %d; fi", unread))
	if HasStatus(err, unread) {
		c.typed = "" // it would be each command's input
		return nil
	}
	return err
}
