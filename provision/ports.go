package provision

import (
	"context"
	_ "embed" // the scripts
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/provision/remote"
)

var (
	//go:embed connect.sh
	connectScript string
	//go:embed firewall.sh
	firewallScript string
)

// Why a host cannot connect to a port.
var (
	// ErrRefused is a port on which nothing listens, or that a firewall makes look so.
	ErrRefused = errors.New("connection refused")
	// ErrBlocked is a port from which no answer comes, or an answer other than a refusal.
	ErrBlocked = errors.New("blocked")

	errUnresolved = errors.New("the name is unknown")
	errUntried    = errors.New("the host has no bash to try it with")
)

// connect has a host open a TCP connection. It needs nothing of Torsion's there, and no forwarding by sshd.
func connect(ctx context.Context, c *remote.Conn, address string, port int) error {
	output, err := c.Script(ctx, connectScript, address, strconv.Itoa(port))
	if err != nil {
		return err
	}
	outcome, cause, _ := strings.Cut(strings.TrimSpace(output), " ")
	switch outcome {
	case "open":
		return nil
	case "refused":
		return ErrRefused
	case "silent":
		return fmt.Errorf("%w (no answer)", ErrBlocked)
	case "unresolved":
		return errUnresolved
	case "untried":
		return errUntried
	}
	return fmt.Errorf("%w (%s)", ErrBlocked, strings.ToLower(cause))
}

// CheckPath says why the host can reach no server, if it can tell.
func CheckPath(ctx context.Context, c *remote.Conn, role Role) (err error) {
	for _, address := range role.ServerAddresses {
		failure := CheckServer(ctx, c, role, address)
		if failure == nil {
			return nil
		}
		err = errors.Join(err, failure)
	}
	return err
}

// CheckServer says why the host cannot reach the server at one address, if it can tell.
func CheckServer(ctx context.Context, c *remote.Conn, role Role, address string) error {
	err := connect(ctx, c, address, role.Port)
	switch {
	case err == nil || errors.Is(err, errUntried):
		return nil
	case errors.Is(err, errUnresolved):
		return fmt.Errorf("%s cannot resolve the server's name %s: add it to DNS or /etc/hosts there, or set server.address", role.Name, address)
	}
	return fmt.Errorf("%s cannot connect to the server at %s: %w", role.Name, role.Endpoint(address), err)
}

// Listens reports whether a program on the host has the port.
func Listens(ctx context.Context, c *remote.Conn, port int) bool {
	return connect(ctx, c, "127.0.0.1", port) == nil
}

// listenScript accepts connections and closes them, until its input ends.
const listenScript = `timeout 600 systemd-socket-activate --accept --listen "$0" true </dev/null >/dev/null 2>&1 & ` +
	`read -r line; kill $!; wait`

// Listen stands in for a server that does not run, until stop is called: a firewall's
// refusal cannot be told from a closed port's. It returns nil if the host cannot listen.
func Listen(ctx context.Context, c *remote.Conn, port int) (stop func()) {
	stream, err := c.Start("sh", "-c", listenScript, strconv.Itoa(port))
	if err != nil {
		return nil
	}
	stop = func() {
		_, _ = fmt.Fprintln(stream)        // a failure ends its input too
		_, _ = io.Copy(io.Discard, stream) // waits until the port is free
		stream.Close()
	}
	for range 20 {
		if Listens(ctx, c, port) {
			return stop
		}
		time.Sleep(100 * time.Millisecond)
	}
	stop()
	return nil
}

// Firewall is what filters the connections to a host.
type Firewall struct {
	Name string
	// Open is the command that lets a port through.
	Open string
}

// FindFirewall is zero if the host has none that it knows.
func FindFirewall(ctx context.Context, c *remote.Conn, port int) Firewall {
	output, _ := c.Script(ctx, firewallScript) // then none is named
	return parseFirewall(output, port)
}

func parseFirewall(output string, port int) Firewall {
	name, chains, _ := strings.Cut(strings.TrimSpace(output), " ")
	var open string
	switch name {
	case "firewalld":
		open = fmt.Sprintf("firewall-cmd --permanent --add-port=%d/tcp && firewall-cmd --reload", port)
	case "ufw":
		open = fmt.Sprintf("ufw allow %d/tcp", port)
	case "iptables":
		open = fmt.Sprintf("iptables -I INPUT -p tcp --dport %d -j ACCEPT", port)
	case "nftables":
		open = openInNftables(chains, port)
	}
	if open == "" {
		return Firewall{}
	}
	return Firewall{name, open}
}

// openInNftables puts a rule in every input chain, since a packet must pass them all.
func openInNftables(chains string, port int) string {
	var listing struct {
		Nftables []struct {
			Chain struct{ Family, Table, Name, Hook, Type string }
		}
	}
	_ = json.Unmarshal([]byte(chains), &listing) // then there are no chains
	var commands []string
	for _, entry := range listing.Nftables {
		chain := entry.Chain
		if chain.Hook == "input" && chain.Type == "filter" && chain.Family != "arp" {
			where := shellquote.Join(chain.Family, chain.Table, chain.Name)
			commands = append(commands, fmt.Sprintf("nft insert rule %s tcp dport %d accept", where, port))
		}
	}
	return strings.Join(commands, " && ")
}
