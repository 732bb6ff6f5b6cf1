package schema

#Server: {
	// How long `torsion audit` remembers a change. Without it, 400 days.
	keepAudit?: #Duration
}
