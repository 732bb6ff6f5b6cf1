package schema

#Config: {
	// Mail about jobs, as `qsub -m` and `-M` ask for it. `torsion local` sends none.
	mail: #Mail
}

#Mail: {
	// Whether any mail is sent.
	enabled: *true | bool
	// The sender. One without "@" gets `domain`, or else the server's or its host's qualified name.
	from: *"adm" | #MailAddress
	// What follows "@" in an address that has none. Without it, that is the job's submit host, in the server host's domain.
	domain?: #Word
	// The program that takes the mail when there is no `relay`.
	sendmail: *"/usr/sbin/sendmail" | #AbsolutePath
	// An SMTP server to use instead of `sendmail`.
	relay?: #Relay
}

#Relay: {
	// Its name or address.
	host!: string & !=""
	// Its port.
	port: *25 | int & >=1 & <=65535
	// "offered" uses STARTTLS if the relay has it, "starttls" insists on it, and "implicit" is TLS
	// from the first byte, as on port 465. The relay's certificate must be one that the server trusts.
	tls: *"offered" | "starttls" | "implicit" | "none"
	// The account to log in with.
	user?: string
	// A file on the server hosts that holds the account's password.
	passwordFile?: #AbsolutePath
}

// A mail address such as "batch@example.org", or the part before "@".
#MailAddress: string & =~"^[A-Za-z0-9_][A-Za-z0-9._+=-]*(@[A-Za-z0-9._-]+)?$"
