package job

import (
	"strings"
	"testing"
	"time"
)

func TestAReasonNamesAZoneThatIsNotTheHosts(t *testing.T) {
	elsewhere := Reason{Rule: RuleStartTime, Until: noon.In(time.FixedZone("FAR", 7*60))}
	if got := elsewhere.String(); !strings.HasSuffix(got, "Mon Jan 7 12:07:00 FAR 2030") {
		t.Error(got)
	}
	here := Reason{Rule: RuleStartTime, Until: noon.Local()}
	if got := here.String(); !strings.HasSuffix(got, ":00 2030") {
		t.Error(got)
	}
}
