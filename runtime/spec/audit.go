package spec

import "time"

// AuditRetention is how long an entry of the audit trail is kept. The default lets a yearly review see its whole year.
func (s *Server) AuditRetention() time.Duration {
	if s.KeepAudit == nil {
		return 400 * 24 * time.Hour
	}
	return s.KeepAudit.Std()
}

func (c *checker) checkAudit() {
	if c.Server.AuditRetention() == 0 {
		c.at("server", "keepAudit").errorf("must be at least a second")
	}
}
