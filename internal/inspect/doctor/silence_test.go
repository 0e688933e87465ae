package doctor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// virtualChecker has passed the checks that need a real socket.
func virtualChecker(b *testbed.Bed) *checker {
	e := &checker{report: &Report{}, polled: map[gce.Bucket]int{}, Options: Options{
		CloudConfig:   writeConf(b.T, fmt.Sprintf("project-id = %s\nlocal-zone = %s\nnetwork-name = net", b.Cluster.Project, zoneA)),
		GCE:           gce.Options{HTTPClient: b.GCE.Client(), Endpoint: emulator.Endpoint},
		LoadBalancers: true, Refresh: time.Minute,
	}}
	e.checkConfig(b.T.Context())
	return e
}

func TestSilenceIsOneProblemAndIsNotWaitedOut(t *testing.T) {
	for location, want := range map[string]string{"": "No answer in time: zones.list", zoneA: "No answer in time: instances.get in " + zoneA} {
		testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) {
			b.GCE.Inject(emulator.Fault{Location: location, Hang: true})
			e, began := virtualChecker(b), time.Now()
			if e.checkCompute(b.T.Context()) {
				e.inspect(b.T.Context())
			}
			var text strings.Builder
			b.Must(e.report.WriteText(&text))
			if waited := time.Since(began); e.report.Count(Problem) != 1 || !strings.Contains(text.String(), want) || waited != ReachTimeout {
				b.T.Errorf("after %s of virtual time, want only %q:\n%s", waited, want, &text)
			}
		})
	}
}
