package records

// The keys of the audit trail.
const (
	AuditPrefix     = "audit/"      // entries, by series and number
	AuditNextPrefix = "audit-next/" // the next number of each series
	VersionKey      = "version"     // the release of the server that last led
)
