package e2e

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// withinBudget logs the GCE calls, and fails on too many reads or on any 404.
func (s *scenario) withinBudget(name string, maxReads int) {
	s.t.Helper()
	calls := s.calls()
	s.t.Logf("%s: %d reads (at most %d), %d not found: %v", name, calls.Reads, maxReads, calls.NotFound, harness.CallsByMethod(calls))
	if calls.Reads > maxReads || calls.NotFound > 0 {
		s.t.Errorf("%s is over its budget of %d reads and no 404", name, maxReads)
	}
}

// addStrangers fills the project with VMs that are outside the cluster's prefix.
func (s *scenario) addStrangers() {
	s.t.Helper()
	s.must(s.CreateVMs(s.ctx, s.NewVMs("stranger-", 2000)...))
}

// The trickle follows the routes only to save setting up another 1,000 Nodes.
func TestRoutesAndATrickleOfNodesKeepWithinBudget(t *testing.T) {
	const clusterCIDR = "100.96.0.0/11"
	s := newScenario(t)
	s.addStrangers()
	vms := s.NewVMs(harness.NodePrefix, 1000)
	for i := range vms {
		vms[i].PodRange = harness.NthRange(clusterCIDR, i)
	}
	s.must(s.Join(s.ctx, vms...))

	leader := s.startLeader("--configure-cloud-routes", "--cluster-cidr="+clusterCIDR)
	began := time.Now()
	s.eventually(s.called("routes.insert", len(vms)), s.Routed("kubernetes", vms), s.NodesMatch(vms))
	t.Logf("routes: %v", time.Since(began).Round(100*time.Millisecond))
	s.stop(leader, syscall.SIGTERM)
	s.withinBudget("routes", 30)
	if got := s.calls().Writes; got != len(vms) {
		t.Errorf("%d routes took %d writes", len(vms), got)
	}

	s.resetCalls()
	s.startLeader()
	s.eventually(s.called("instances.list", len(harness.Zones())), s.Quiet())
	s.resetCalls()
	before := len(s.apiWrites())
	late := s.NewVMs(harness.NodePrefix, 300)
	s.must(harness.Paced(s.ctx, late, 10, func(ctx context.Context, vm harness.VM) error { return s.Join(ctx, vm) }))
	s.eventually(s.NodesMatch(append(vms, late...)))
	s.withinBudget("trickle", 120)
	s.expectTwoWritesEach(late, before)
}

func (s *scenario) expectTwoWritesEach(joined []harness.VM, before int) {
	s.t.Helper()
	if got, most := len(s.apiWrites())-before, 2*len(joined); got > most {
		s.t.Errorf("%d Nodes took %d API writes, want %d", len(joined), got, most)
	}
}

// withinTraffic is withinBudget with limits on bytes and writes too.
func (s *scenario) withinTraffic(name string, maxReads, maxMegabytes, maxWrites int) {
	s.t.Helper()
	s.withinBudget(name, maxReads)
	calls := s.calls()
	s.t.Logf("%s: %.2f MB (at most %d), %d writes (at most %d)", name, float64(calls.Bytes)/1e6, maxMegabytes, calls.Writes, maxWrites)
	if calls.Bytes > maxMegabytes*1e6 || calls.Writes > maxWrites {
		s.t.Errorf("%s is over its budget of %d MB and %d writes", name, maxMegabytes, maxWrites)
	}
}

func TestNodesJoinAndLoadBalancersAreCreatedGrownAndAdoptedWithinBudget(t *testing.T) {
	s := newScenario(t)
	s.addStrangers()
	leader := s.startLeader()
	vms := s.addNodes(1000)
	s.eventually(s.NodesMatch(vms), s.Quiet())
	s.withinBudget("join 1,000", 20)
	s.expectTwoWritesEach(vms, 0)

	s.resetCalls()
	began := time.Now()
	balancers := s.addLoadBalancers(50, 0)
	s.eventually(s.LoadBalancersServe(balancers, vms))
	t.Logf("create: %v", time.Since(began).Round(100*time.Millisecond))
	s.eventually(s.Quiet())
	s.withinTraffic("create", 70, 75, 252)

	s.resetCalls()
	began = time.Now()
	late := s.NewVMs(harness.NodePrefix, 20)
	s.must(harness.Paced(s.ctx, late, 10, func(ctx context.Context, vm harness.VM) error { return s.Join(ctx, vm) }))
	s.eventually(s.LoadBalancersServe(balancers, append(vms, late...)))
	t.Logf("grow: %v", time.Since(began).Round(100*time.Millisecond))
	s.eventually(s.Quiet())
	s.withinTraffic("grow", 20, 25, 110)

	s.stop(leader, syscall.SIGTERM)
	s.resetCalls()
	before := len(s.apiWrites())
	s.startLeader()
	s.eventually(s.called("forwardingRules.list", 1), s.called("targetPools.list", 1), s.Quiet())
	s.withinBudget("restart", 30)
	t.Logf("restart: %.2f MB", float64(s.calls().Bytes)/1e6)
	s.expectNoWritesSince(before)
}

func TestVolumesAreLabelledWithinTheReadBudget(t *testing.T) {
	s := newScenario(t)
	vms := s.addNodes(4)
	s.startLeader()
	s.eventually(s.NodesMatch(vms))
	s.resetCalls()

	disks := harness.NewDisks(500)
	s.must(harness.Paced(s.ctx, disks, 25, s.Provision))
	s.eventually(s.VolumesMatch(disks))
	s.withinBudget("volumes", 125)
}

func TestVolumesWithAZonalHandleCostNoCall(t *testing.T) {
	s := newScenario(t)
	s.startLeader()

	disks := slices.DeleteFunc(harness.NewDisks(500), func(d harness.Disk) bool { return !d.CSI })
	s.must(harness.Each(s.ctx, disks, s.Provision))
	s.eventually(s.VolumesMatch(disks))

	if calls := s.calls(); calls.Of("", "") != calls.Of("zones.list", "") {
		t.Errorf("%d CSI volumes cost %v, want only the start-up's zones.list", len(disks), harness.CallsByMethod(calls))
	}
}

func TestControllersShareTheirInstanceLists(t *testing.T) {
	// start returns the calls that it takes to settle a cluster from cold.
	start := func(t *testing.T, volumes, external, internal int) emulator.Counts {
		s := newScenario(t)
		s.addStrangers()
		vms := s.addNodes(1000)
		disks := s.addVolumes(volumes)
		balancers := s.addLoadBalancers(external, internal)

		// The slower run must not gain a periodic refresh for being slower.
		s.startLeader("--gce-refresh-interval=1h")
		s.eventually(s.NodesMatch(vms), s.VolumesMatch(disks), s.LoadBalancersServe(balancers, vms))
		t.Log(harness.CallsByMethod(s.calls()))
		return s.calls()
	}
	var alone, together emulator.Counts
	t.Run("Nodes alone", func(t *testing.T) { alone = start(t, 0, 0, 0) })
	t.Run("with volumes and load balancers", func(t *testing.T) { together = start(t, 100, 15, 5) })
	if t.Failed() {
		return
	}

	for _, zone := range harness.Zones() {
		got, most := together.Of("instances.list", zone), alone.Of("instances.list", zone)
		t.Logf("%s: %d instance lists together, %d for the Nodes alone", zone, got, most)
		if got == 0 || got > most {
			t.Errorf("%s was listed %d times, want 1 to %d", zone, got, most)
		}
	}
	if got, most := together.Of("instances.get", ""), alone.Of("instances.get", ""); got > most {
		t.Errorf("%d instance gets together, %d for the Nodes alone", got, most)
	}
}
