package admit

import (
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// accountOf is the account that j names or gets by default.
func (s Site) accountOf(j *job.Job) (string, error) {
	if j.Account != "" && j.Account == s.admittedAccount {
		return j.Account, nil
	}
	account, err := s.Policy.ChooseAccount(j)
	if err != nil {
		return "", refuseFor(refusal.Unauthorized, "", job.AboutAccount.Mark(err))
	}
	return account, nil
}

// checkNamedAccount is for a routing queue, where a job may wait. Its default account is settled at its destination.
func (s Site) checkNamedAccount(j *job.Job) error {
	if j.Account == "" {
		return nil
	}
	_, err := s.accountOf(j)
	return err
}
