package httpapi

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

// enrolMember takes any name, since a head joins etcd before the files that declare it are in force.
func (h *Admin) enrolMember(r request, e *api.Enrolment) (api.Credentials, error) {
	if err := r.caller.Require(access.Root, "certify a member of the store"); err != nil {
		return api.Credentials{}, err
	}
	credentials, err := h.Authority.CertifyMember(r.PathValue("name"), pki.Decode(e.PublicKey), time.Now())
	if err != nil {
		return api.Credentials{}, api.Errorf(api.BadValue, "%v", err)
	}
	return credentials, nil
}
