package api

import (
	"os"
	"strings"
)

// NameSuffix, after a socket's path, names the file in which its daemon leaves the server's name.
const NameSuffix = ".name"

// LastServerName is for messages about a server that cannot be asked. It is "localhost" if no daemon here has known one.
func LastServerName() string {
	for _, socket := range socketsFromEnvironment() {
		name, err := os.ReadFile(socket + NameSuffix)
		if err == nil && len(name) > 0 {
			return strings.TrimSpace(string(name))
		}
	}
	return "localhost"
}

func socketsFromEnvironment() []string {
	if socket := os.Getenv(SocketVariable); socket != "" {
		return []string{socket}
	}
	return []string{ServerSocket, MomSocket}
}
