package schema

#Config: {
	// The backups that the server takes by itself, into the folder `backups` of its state.
	backups: #Backups
}

#Backups: {
	// Whether any are taken.
	enabled: *true | bool
	// The time from one to the next.
	every: *"01:00:00" | #Duration
	// The most that are kept.
	keep: *24 | int & >=1 & <=10000
	// The most that those kept may take on disk together.
	maxSize: *"4gb" | #Size
	// A shell command that copies each one away, run as root on the server's host with the file as `$1`. `torsion local` does not run it.
	command?: string & =~"^[^\\x00]+$"
}
