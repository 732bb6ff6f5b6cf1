package schema

#Config: {
	// Where the server keeps its state. Without it, in a file on the one server host, or in an etcd that `torsion apply` runs on three or more. `torsion local` ignores it.
	store?: #Store
}

#Store: {
	// The site's own etcd.
	etcd?: #Etcd
}

#Etcd: {
	// The members' client URLs, such as "https://etcd1:2379".
	endpoints!: [...string]
	// Allows "http://" endpoints, over which the cluster's secrets travel in the clear.
	insecure: *false | bool
	// What every key begins with. Two clusters on one etcd need different ones.
	prefix: *"/torsion/" | string & !=""
	// The certificate of etcd's authority. This and the next two are files on the machine that runs `torsion apply`,
	// which installs them on the servers. A relative path starts from the configuration's folder.
	caFile?: string
	// The servers' client certificate.
	certFile?: string
	// Its private key.
	keyFile?: string
}
