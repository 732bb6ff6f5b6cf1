package schema

#Config: {
	// Mail about jobs.
	mail: #Mail
}

#Mail: {}
