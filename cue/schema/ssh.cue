package schema

#Config: {
	// How `torsion plan` and `torsion apply` reach the hosts.
	// What is set here takes precedence over ~/.ssh/config. A path may begin with "~/", or be relative to this folder.
	ssh: #SSH
}

#SSH: {
	// The account to log in as: root, or one that may use sudo. By default the one that ssh would use.
	user?: string & =~"^[^\\s]+$"
	// The port of sshd. By default the one that ssh would use.
	port?: int & >=1 & <=65535
	// A private key, offered before those of ~/.ssh/config and ssh-agent.
	identityFile?: string
	// The file of known host keys, instead of ~/.ssh/known_hosts.
	knownHosts?: string
	// Jump hosts, as for `ssh -J`: "[user@]host[:port]", with commas between several.
	// A host of the cluster that is named here is reached without a jump to itself.
	jump?: string
	// The SSH configuration to read, instead of ~/.ssh/config. "/dev/null" reads none.
	configFile?: string
}
