package schema

#Config: {
	// The dashboard, with Prometheus metrics at `/metrics`. Without a login it shows only totals, except on loopback.
	web?: #Web
}

#Web: {
	// The address and port to serve on, such as "127.0.0.1:8080", or ":8080" for every interface. Port 0 is any
	// free one, which `torsion status` shows. Without it nothing is served. `torsion local` keeps to loopback.
	listen?: string
	// Serve HTTPS instead of HTTP.
	tls?: #WebTLS
	// The address under which users reach the dashboard, such as "https://hpc.example.org/cluster/". Links to log in
	// begin with it. Set it behind a proxy, or if the certificate is for another name than the server host's.
	url?: string
	// Let users also log in through an OpenID Connect provider.
	oidc?: #WebOIDC
}

#WebOIDC: {
	// The provider's issuer, such as "https://login.example.org/realms/hpc".
	issuer!: string
	// The client that is registered there. Its redirect address is the dashboard's, followed by `oidc-callback`.
	clientID!: string & !=""
	// A file on the server hosts that holds the client's secret. It is read at each login.
	clientSecretFile!: #AbsolutePath
	// The claim of the ID token that names the local account, such as "preferred_username" or "email".
	// Choose one that users cannot edit at the provider.
	claim!: string & !=""
	// The claim must end in "@" and this domain, and the part before is the account. The claim "email" needs it.
	domain?: string & =~"^[A-Za-z0-9.-]+$"
	// The scopes to ask for besides "openid".
	scopes: *["profile", "email"] | [...string & =~"^[!#-\\[\\]-~]+$"]
	// Accounts with a lower number are system accounts, and cannot log in this way.
	minUID: *1000 | int & >=1 & <=4294967295
	// Whether those whom `server.managers` and `server.operators` list have the rights after such a login that they
	// have on the server's host. Whoever runs the provider can then pose as any of them.
	managerRights: *false | bool
}

#WebTLS: {
	// A file on the server hosts that holds the certificate chain, in PEM. A renewed one is picked up without a restart.
	certFile!: #AbsolutePath
	// A file there that holds its private key.
	keyFile!: #AbsolutePath
}
