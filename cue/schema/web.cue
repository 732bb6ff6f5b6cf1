package schema

#Config: {
	// The dashboard, with Prometheus metrics at `/metrics`. It is read-only and has no login.
	web?: #Web
}

#Web: {
	// The address and port to serve on, such as "127.0.0.1:8080", or ":8080" for every interface. Port 0 is any
	// free one, which `torsion status` shows. Without it nothing is served. `torsion local` keeps to loopback.
	listen?: string
	// Serve HTTPS instead of HTTP.
	tls?: #WebTLS
}

#WebTLS: {
	// A file on the server hosts that holds the certificate chain, in PEM. A renewed one is picked up without a restart.
	certFile!: #AbsolutePath
	// A file there that holds its private key.
	keyFile!: #AbsolutePath
}
