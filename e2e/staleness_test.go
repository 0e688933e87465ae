package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func TestNewLeaderWithStalledWatchesUndoesNothing(t *testing.T) {
	s := newScenario(t)
	s.hastenOperations()
	args := []string{"--allocate-node-cidrs", "--configure-cloud-routes", "--cluster-cidr=10.244.0.0/16"}
	vms, deleted := s.addNodes(2), s.addLoadBalancers(1, 0)
	leader := s.startLeader(args...)
	s.eventually(s.Routed("kubernetes", vms), s.LoadBalancersServe(deleted, vms))
	proxy, err := s.NewWatchProxy()
	s.must(err)
	standby := s.startStandby(append(args, proxy.Arg())...)

	t.Log("unseen by the standby, the leader routes a new Node, deletes a load balancer and stops")
	proxy.Stall()
	vms = append(vms, s.addNodes(1)...)
	s.must(s.DeleteService(s.ctx, deleted[0]))
	s.eventually(s.NodesMatch(vms), s.Routed("kubernetes", vms), s.NothingLeft())
	s.resetCalls()
	s.stop(leader, syscall.SIGTERM)
	s.eventually(exposes(standby, leading))
	time.Sleep(2 * timeToMisbehave)
	s.expectNoGCEWrites("while its watches were stalled")

	proxy.Resume()
	time.Sleep(timeToMisbehave)
	s.expectNoGCEWrites("as it caught up")

	t.Log("it then goes on working")
	vms = append(vms, s.addNodes(1)...)
	added := harness.NewLoadBalancers(1, 0)
	added[0].Service = "added"
	s.must(s.CreateService(s.ctx, added[0]))
	s.eventually(s.NodesMatch(vms), s.Routed("kubernetes", vms), s.LoadBalancersServe(added, vms))
}

func (s *scenario) expectNoGCEWrites(when string) {
	s.t.Helper()
	if calls := s.calls(); calls.Writes > 0 {
		s.t.Fatalf("the leader wrote to GCE %s: %v", when, harness.CallsByMethod(calls))
	}
}
