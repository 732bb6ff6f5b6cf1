package spec

import (
	"net/url"
	"strings"
)

// Store says where the server keeps its state. The zero value is the embedded store.
type Store struct {
	Etcd *Etcd `json:"etcd,omitempty"`
}

// Etcd is an etcd cluster. Its files are on the machine that runs torsion apply.
type Etcd struct {
	Endpoints []string `json:"endpoints"`
	Insecure  bool     `json:"insecure,omitempty"`
	Prefix    string   `json:"prefix"`
	CAFile    string   `json:"caFile,omitempty"`
	CertFile  string   `json:"certFile,omitempty"`
	KeyFile   string   `json:"keyFile,omitempty"`
}

func (c *checker) checkStore() {
	e, here := c.Store.Etcd, c.at("store", "etcd")
	if e == nil {
		if len(c.Server.Hosts) > 1 {
			c.at("server", "hosts").errorf("several servers need a store that they share: set store.etcd, or name one host")
		}
		return
	}
	if len(c.Server.Hosts) > 1 && c.Server.Address != "" {
		c.at("server", "address").errorf("is one server's, and there are several: their names must resolve on every host")
	}
	if len(e.Endpoints) == 0 {
		here.at("endpoints").errorf("name at least one")
	}
	for i, endpoint := range e.Endpoints {
		switch u, err := url.Parse(endpoint); {
		case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
			here.at("endpoints").index(i).errorf(`%.80q is not a URL such as "https://etcd1:2379"`, endpoint)
		case u.Scheme == "http" && !e.Insecure:
			here.at("endpoints").index(i).errorf(`http:// would send the cluster's secrets in the clear: use https://, or set insecure: true`)
		case !strings.HasPrefix(e.Endpoints[0], u.Scheme+":"):
			here.at("endpoints").index(i).errorf("all endpoints must be https://, or all http://")
		}
	}
	if (e.CertFile == "") != (e.KeyFile == "") {
		here.errorf("certFile and keyFile go together")
	}
}
