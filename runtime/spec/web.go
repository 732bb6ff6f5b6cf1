package spec

import (
	"net"
	"strconv"
)

// Web says where the server shows its dashboard and metrics.
type Web struct {
	Listen string  `json:"listen,omitempty"`
	TLS    *WebTLS `json:"tls,omitempty"`
}

// WebTLS names files on the server hosts.
type WebTLS struct {
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
}

func (c *checker) checkWeb() {
	w, here := c.Web, c.at("web")
	if w.Listen == "" {
		if w.TLS != nil {
			here.at("tls").errorf("has no effect without web.listen")
		}
		return
	}
	_, text, err := net.SplitHostPort(w.Listen)
	port, portErr := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || portErr != nil:
		here.at("listen").errorf(`%.80q is not an address and a port, such as "127.0.0.1:8080", or ":8080" for every interface`, w.Listen)
	case port != 0 && int(port) == c.Server.Port:
		here.at("listen").errorf("port %d is server.port, where the moms connect: choose another", port)
	}
}
