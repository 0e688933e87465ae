package election

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const ms = time.Millisecond

// unusualFlags are all accepted by client-go. Under each, it goes on leading after its Lease has expired.
var unusualFlags = []flags{
	{270 * time.Second, 240 * time.Second, 60 * time.Second},
	{100 * time.Second, 90 * time.Second, 20 * time.Second},
	{10900 * ms, 10800 * ms, 2 * time.Second},
	{3 * time.Second, 2900 * ms, 200 * ms},
	{1900 * ms, 1500 * ms, 1200 * ms},
	{900 * ms, 800 * ms, 300 * ms},
}

func (f flags) String() string { return fmt.Sprint(f.lease, ",", f.renew, ",", f.retry) }

func (r *replica) mayWrite() bool {
	r.lock.fence.mu.Lock()
	defer r.lock.fence.mu.Unlock()
	return r.lock.fence.open()
}

func TestValidateAgreesWithClientGo(t *testing.T) {
	durations := []time.Duration{-time.Second, 0, 1, 500 * ms, time.Second, 1200 * ms, 1201 * ms, 10500 * ms, time.Hour}
	for _, lease := range durations {
		for _, renew := range durations {
			for _, retry := range durations {
				callbacks := leaderelection.LeaderCallbacks{OnStoppedLeading: func() {}}
				callbacks.OnStartedLeading = func(context.Context) {}
				_, theirs := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
					Lock:          &resourcelock.LeaseLock{LockConfig: resourcelock.ResourceLockConfig{Identity: "us"}},
					LeaseDuration: lease, RenewDeadline: renew, RetryPeriod: retry, Callbacks: callbacks,
				})
				f := flags{lease, renew, retry}
				if ours := Validate(f.config()); (ours == nil) != (theirs == nil) {
					t.Errorf("%v: we say %v, and client-go says %v", f, ours, theirs)
				}
			}
		}
	}
}

func TestLeaseStoresTheFlagUnlessThatIsUnsafe(t *testing.T) {
	for f, want := range map[flags]int32{
		{15 * time.Second, 10 * time.Second, 2 * time.Second}:    15,
		{270 * time.Second, 240 * time.Second, 60 * time.Second}: 270,
		{15500 * ms, 10 * time.Second, 2 * time.Second}:          16,
		{3 * time.Second, 2900 * ms, 200 * ms}:                   4,
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster := fake.NewSimpleClientset()
			startWith(t, cluster, f, 0, 0)
			if got := *lease(t, cluster).Spec.LeaseDurationSeconds; got != want {
				t.Errorf("%v: the Lease lasts %d s, want %d", f, got, want)
			}
		})
	}
}

func TestHealthyLeaderIsNeverHeldUpUnderUnusualFlags(t *testing.T) {
	for _, f := range unusualFlags {
		t.Run(f.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const replyDelay = 300 * ms
				cluster := fake.NewSimpleClientset()
				leader := startWith(t, cluster, f, 0, replyDelay)
				time.Sleep(3 * replyDelay)
				startWith(t, cluster, f, 0, 0)
				for began := time.Now(); time.Since(began) < 5*f.lease; time.Sleep(f.retry / 50) {
					if !leader.mayWrite() {
						t.Fatalf("the fence was shut after %v", time.Since(began))
					}
				}
			})
		})
	}
}

func TestTwoReplicasNeverWriteAtOnceUnderUnusualFlags(t *testing.T) {
	for _, f := range unusualFlags {
		t.Run(f.String(), func(t *testing.T) {
			// What the standby last saw depends on when in a second the leader is cut off.
			for offset := time.Duration(0); offset < time.Second; offset += 100 * ms {
				synctest.Test(t, func(t *testing.T) {
					cluster := fake.NewSimpleClientset()
					leader := startWith(t, cluster, f, 0, 0)
					// A standby's own flags may differ. One that polls often takes the Lease soonest.
					standby := startWith(t, cluster, flags{f.lease, f.renew, f.retry / 20}, 0, 0)
					time.Sleep(f.lease + offset)
					leader.cutOff.Store(true)
					for began := time.Now(); !standby.mayWrite(); time.Sleep(f.retry / 50) {
						if time.Since(began) > f.lease+5*time.Second {
							t.Fatal("the standby did not take over")
						}
					}
					if leader.mayWrite() {
						t.Errorf("both may write, with the leader cut off after %v", f.lease+offset)
					}
				})
			}
		})
	}
}
