package schema

#Server: {
	// The oldest release that may plan and apply these files: "0.2.0". With a build, as `torsion --version` prints it, only that build may.
	release?: #Release
}

#Node: {
	// Takes the node out for repair, and says why. It gets no jobs, and is not contacted. An entry with only this field may name nodes of a range.
	away?: #Note
	// Lets the node install itself at boot with a join secret, as a diskless one must. Not for a head or a submit host.
	joinable?: bool
}

#Hook: {
	// A file outside the repository, which `torsion apply` copies to the nodes. The hook finds it at `$TORSION_SECRET_FILE`. Not for a hook that runs as the job's owner.
	secretFile?: #SecretFile
}

#HealthCheck: {
	// A file outside the repository, which `torsion apply` copies to the nodes. The check finds it at `$TORSION_SECRET_FILE`.
	secretFile?: #SecretFile
}

#PowerScript: {
	// A file outside the repository, which `torsion apply` copies to the heads. The script finds it at `$TORSION_SECRET_FILE`.
	secretFile?: #SecretFile
}

// A release such as "0.2.0".
#Release: string & =~"^[0-9]{1,9}\\.[0-9]{1,9}\\.[0-9]{1,9}(-[0-9A-Za-z-]+(\\.[0-9A-Za-z-]+)*)?(\\+[0-9A-Za-z-]+(\\.[0-9A-Za-z-]+)*)?$"

// One line of 1 to 500 characters.
#Note: string & =~"^\\PC{1,500}$"

// A path that begins with "/" or "~/".
#SecretFile: string & =~"^~?/\\PC{1,1000}$"
