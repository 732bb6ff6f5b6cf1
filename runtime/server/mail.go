package server

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/job"
)

type mailer struct{}

// queueMail is called by the loop after each commit, and must not block.
func (s *server) queueMail([]job.Notice) {}

// sendMail runs until ctx ends.
func (s *server) sendMail(context.Context) error { return nil }
