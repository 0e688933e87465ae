package election

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestAStandbyTakesAReleasedLeaseWithoutPolling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		first, second := start(t, cluster, 0), start(t, cluster, 0)
		expect(t, 10500*time.Millisecond, first, second)
		first.terminate()
		expect(t, 100*time.Millisecond, second, first)
	})
}

func TestAStandbyTakesALeaseAsItExpiresAndNoSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		first, second := start(t, cluster, 0), start(t, cluster, 0)
		expect(t, 10500*time.Millisecond, first, second)
		first.cutOff.Store(true)
		time.Sleep(14400 * time.Millisecond)
		if second.working.Load() {
			t.Error("the standby leads before the Lease has expired")
		}
		expect(t, 300*time.Millisecond, second, first)
	})
}

func TestAStandbyThatMayNotWatchPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		refusal := apierrors.NewForbidden(coordinationv1.Resource("leases"), "lease", errors.New("no rule"))
		cluster.PrependWatchReactor("*", clienttesting.DefaultWatchReactor(nil, refusal))
		first, second := start(t, cluster, 0), start(t, cluster, 0)
		expect(t, time.Minute, first, second)
		first.terminate()
		expect(t, 2300*time.Millisecond, second, first)
		watches := 0
		for _, action := range cluster.Actions() {
			if action.GetVerb() == "watch" {
				watches++
			}
		}
		if watches > 2 {
			t.Errorf("%d refused watches, want one for each replica", watches)
		}
	})
}
