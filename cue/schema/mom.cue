package schema

#Config: {
	// Folders that the nodes share with the submit hosts. Output is copied by the first rule that
	// matches, and otherwise sent over the network.
	usecp?: [...#Usecp]
	// Settings that every mom gets.
	mom: #Mom
}

#Usecp: {
	// The submit hosts to which the rule applies.
	host: *"*" | #HostGlob
	// The folder as those hosts see it. Whole components match, so "/home" does not cover "/home2".
	from!: #AbsolutePath
	// The same folder as the nodes see it.
	to!: #AbsolutePath
}

#Mom: {}
