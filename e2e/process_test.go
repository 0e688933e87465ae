package e2e

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

const (
	leading    = `leader_election_master_status{name="cloud-controller-manager"} 1`
	standingBy = `leader_election_master_status{name="cloud-controller-manager"} 0`
	// timeToMisbehave is how long a replica that must do nothing is watched.
	timeToMisbehave = 3 * time.Second
)

// stop signals a replica, and expects SIGTERM to end it cleanly.
func (s *scenario) stop(replica *harness.Replica, signal syscall.Signal) {
	s.t.Helper()
	code, err := replica.Stop(s.ctx, signal)
	s.must(err)
	if signal == syscall.SIGTERM && code != 0 {
		s.t.Errorf("exit code after SIGTERM = %d, want 0", code)
	}
}

func (s *scenario) holder() string {
	s.t.Helper()
	holder, err := s.LeaseHolder(s.ctx)
	s.must(err)
	return holder
}

// exposes checks that a line of the replica's /metrics starts with prefix.
func exposes(replica *harness.Replica, prefix string) harness.Check {
	return func(ctx context.Context) error {
		metrics, err := replica.Metrics(ctx)
		if err == nil && !strings.Contains(metrics, "\n"+prefix) {
			return fmt.Errorf("/metrics lacks %s", prefix)
		}
		return err
	}
}

func TestStandbyIsSilentAndTakesOverOnSIGTERM(t *testing.T) {
	s := newScenario(t)
	// A Lease this long passes on within the test only if it is released.
	longLease := "--leader-elect-lease-duration=1h"
	vms := s.addNodes(4)
	leader := s.startLeader(longLease, "--gce-refresh-interval=1h")
	s.eventually(s.NodesMatch(vms))
	first := s.holder()
	s.resetCalls()

	standby := s.startStandby(longLease, quickRefresh)
	time.Sleep(timeToMisbehave)
	s.must(exposes(standby, standingBy)(s.ctx))
	if calls := harness.CallsByMethod(s.calls()); len(calls) > 0 {
		t.Errorf("the standby called GCE: %v", calls)
	}
	if strings.Contains(s.Logs(), "The Lease cannot be watched") {
		t.Error("the manifest does not let a standby watch the Lease")
	}

	stopped := time.Now()
	s.stop(leader, syscall.SIGTERM)
	if s.holder() == first {
		t.Error("the leader exited without releasing the Lease")
	}
	vms = append(vms, s.addNodes(1)...)
	s.eventually(s.NodesMatch(vms), exposes(standby, leading))
	t.Logf("a Node was initialised %v after SIGTERM", time.Since(stopped).Round(10*time.Millisecond))
}

func TestStandbyTakesOverOnSIGKILL(t *testing.T) {
	s := newScenario(t)
	leader := s.startLeader()
	standby := s.startStandby()

	killed := time.Now()
	s.stop(leader, syscall.SIGKILL)
	s.eventually(s.NodesMatch(s.addNodes(1)), exposes(standby, leading))
	t.Logf("a Node was initialised %v after SIGKILL", time.Since(killed).Round(10*time.Millisecond))
}

func TestNothingIsDoneWhileAnotherControllerHoldsTheLease(t *testing.T) {
	s := newScenario(t)
	s.hastenOperations()
	const incumbent = "cloud-provider-gcp_1"
	s.must(s.GiveLease(s.ctx, incumbent))
	vms := s.addNodes(4)
	disks := s.addVolumes(4)
	balancers := s.addLoadBalancers(1, 1)

	s.startStandby(quickRefresh)
	time.Sleep(timeToMisbehave)

	if holder := s.holder(); holder != incumbent {
		t.Errorf("the Lease passed to %q", holder)
	}
	if writes := s.apiWrites(); len(writes) > 0 {
		t.Errorf("API writes without the Lease: %v", writes)
	}
	if calls := harness.CallsByMethod(s.calls()); len(calls) > 0 {
		t.Errorf("GCE calls without the Lease: %v", calls)
	}

	s.must(s.GiveLease(s.ctx, ""))
	s.eventually(s.NodesMatch(vms), s.VolumesMatch(disks), s.LoadBalancersServe(balancers, vms))
}

func TestLosingTheLeaseEndsTheProcess(t *testing.T) {
	s := newScenario(t)
	leader := s.startLeader()
	s.eventually(exposes(leader, leading))

	const usurper = "another-replica_1"
	s.must(s.GiveLease(s.ctx, usurper))

	code, err := leader.Wait(s.ctx)
	s.must(err)
	if code != 1 {
		t.Errorf("exit code = %d, want 1", code)
	}
	if holder := s.holder(); holder != usurper {
		t.Errorf("the Lease is held by %q, want it left with %q", holder, usurper)
	}
}
