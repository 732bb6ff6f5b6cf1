package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/coreos/go-semver/semver"

	"github.com/torsion-hpc/torsion/runtime/release"
)

// ReleaseError refuses programs that server.release rules out.
type ReleaseError struct {
	// Programs has the version Have, and Pinner asks for Pin.
	Programs, Have, Pinner, Pin string
	Advice                      string
}

func (e *ReleaseError) Error() string {
	return fmt.Sprintf("%s is %s, and server.release in %s asks for %s. %s Nothing was changed", e.Programs, e.Have, e.Pinner, e.Pin, e.Advice)
}

// meetsPin reports whether a version is the pinned one or later. Builds of one release have no order, so a pin that names one takes no other.
func meetsPin(version, pin string) (meets, later bool) {
	have, haveErr := semver.NewVersion(version)
	want, wantErr := semver.NewVersion(pin)
	switch {
	case pin == "" || version == pin:
		return true, false
	case haveErr != nil || wantErr != nil || want.Metadata != "":
		return false, false
	}
	return have.Compare(*want) >= 0, have.Compare(*want) > 0
}

func (s *Session) checkPinOn(programs, version string) error {
	pin := s.spec.Server.Release
	meets, later := meetsPin(version, pin)
	if !meets {
		return &ReleaseError{programs, version, "the files", pin, "Use that release."}
	}
	if later {
		s.warn(fmt.Sprintf("this installs %s, and server.release still lets %s take the cluster back: raise it", version, pin))
	}
	return nil
}

// checkOwnPin comes before any host is contacted.
func (s *Session) checkOwnPin() error { return s.checkPinOn("this torsion", release.Version) }

// checkPins looks at the programs that the hosts would get. It also heeds the pin
// in force, since a laptop with an older build is likely to have older files too.
func (s *Session) checkPins(ctx context.Context) error {
	inForce := ""
	if s.status != nil && !s.restoring {
		settings, err := s.client.Settings(ctx)
		if err != nil {
			return err
		}
		inForce = settings.Server.Release
	}
	if inForce == "" && s.spec.Server.Release == "" {
		return nil
	}
	for _, machine := range slices.Sorted(maps.Keys(s.releases)) {
		version, err := s.releases[machine].Version(ctx)
		if err != nil {
			return fmt.Errorf("server.release: %w", err)
		}
		programs := "the release for " + machine + " hosts"
		if err := s.checkPinOn(programs, version); err != nil {
			return err
		}
		if olderThanPin(version, inForce) {
			advice := "Bring your files and programs up to date, or to go back on purpose, first lower it with that release."
			return &ReleaseError{programs, version, fmt.Sprintf("revision %d", s.status.Revision), inForce, advice}
		}
	}
	return nil
}

// olderThanPin lets another build of the pinned release pass, or the files could never pin the next.
func olderThanPin(version, pin string) bool {
	have, haveErr := semver.NewVersion(version)
	want, wantErr := semver.NewVersion(pin)
	return haveErr == nil && wantErr == nil && have.LessThan(*want)
}
