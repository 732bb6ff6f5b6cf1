// Package manual writes man pages and shell completions from the commands' own help and flags.
package manual
