package spec

import (
	"net/url"
	"slices"
	"strings"
)

// Store says where the server keeps its state. The zero value leaves it to the heads: the embedded store on one, their own etcd on more.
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

// StorePort is where the members of the heads' own etcd talk to each other.
const StorePort = 15010

// maxHeads is the most members that etcd's makers advise.
const maxHeads = 7

// checkHeads is for a cluster whose heads keep the state themselves.
func (c *checker) checkHeads() {
	switch heads := len(slices.Compact(slices.Sorted(slices.Values(c.Server.Hosts)))); {
	case heads == 2:
		c.at("server", "hosts").errorf("two heads have no quorum once either is lost, so they would fail twice as often as one: " +
			"name one or three, or set store.etcd to an etcd elsewhere")
	case heads > maxHeads:
		c.at("server", "hosts").errorf("names %d heads, and their store can have %d members at most", heads, maxHeads)
	case heads > 2 && c.Server.Port == StorePort:
		c.at("server", "port").errorf("is the port of the heads' store: choose another")
	}
}

func (c *checker) checkStore() {
	e, here := c.Store.Etcd, c.at("store", "etcd")
	if len(c.Server.Hosts) > 1 && c.Server.Address != "" {
		c.at("server", "address").errorf("is one server's, and there are several: their names must resolve on every host")
	}
	if e == nil {
		c.checkHeads()
		return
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
