package schema

#Config: {
	// How `torsion plan` and `torsion apply` reach the hosts.
	ssh: #SSH
}

#SSH: {
	// The account to log in as: root, or one that may use sudo.
	user?: string
	// The private key.
	identityFile?: string
	// The file of known host keys.
	knownHosts?: string
}
