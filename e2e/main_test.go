// Package e2e tests the built reconciler on a real API server and the GCE emulator.
// The tests share one control plane, so they run one after another.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

var cluster *harness.Cluster

var realistic = flag.Bool("realistic", false, "Make GCE as slow as real projects find it.")

func TestMain(m *testing.M) {
	var err error
	if cluster, err = harness.StartCluster(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// quickRefresh is for tests that wait for the periodic refresh to find something.
const quickRefresh = "--gce-refresh-interval=2s"

// scenario is an Env whose steps end the test if they fail.
type scenario struct {
	*harness.Env
	t   *testing.T
	ctx context.Context
}

func newScenario(t *testing.T) *scenario {
	t.Helper()
	return newScenarioWith(t, harness.EnvOptions{})
}

func newScenarioWith(t *testing.T, options harness.EnvOptions) *scenario {
	t.Helper()
	return newScenarioOn(t, cluster, options)
}

func newScenarioOn(t *testing.T, cluster *harness.Cluster, options harness.EnvOptions) *scenario {
	t.Helper()
	options.Realistic = *realistic
	env, err := cluster.NewEnv(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := env.Stop(t.Context()); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log("\n" + env.Logs())
		} else if err := env.RemoveLogs(); err != nil {
			t.Error(err)
		}
	})
	return &scenario{Env: env, t: t, ctx: t.Context()}
}

// hastenOperations is for tests that wait for chains of GCE writes, and measure nothing.
func (s *scenario) hastenOperations() {
	s.t.Helper()
	if !*realistic {
		s.must(s.GCE.SetLatency(s.ctx, emulator.Latency{Base: 10 * time.Millisecond, Operation: 100 * time.Millisecond}))
	}
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) eventually(checks ...harness.Check) {
	s.t.Helper()
	s.must(harness.Eventually(s.ctx, checks...))
}

func (s *scenario) startLeader(args ...string) *harness.Replica {
	s.t.Helper()
	replica, err := s.StartLeader(s.ctx, harness.ReplicaOptions{Args: args})
	s.must(err)
	return replica
}

func (s *scenario) startStandby(args ...string) *harness.Replica {
	s.t.Helper()
	replica, err := s.StartReplica(s.ctx, harness.ReplicaOptions{Args: args})
	s.must(err)
	return replica
}

// addNodes creates n VMs, and then all their Nodes at once.
func (s *scenario) addNodes(n int) []harness.VM {
	s.t.Helper()
	vms := s.NewVMs(harness.NodePrefix, n)
	s.must(s.Join(s.ctx, vms...))
	return vms
}

func (s *scenario) addVolumes(n int) []harness.Disk {
	s.t.Helper()
	disks := harness.NewDisks(n)
	s.must(harness.Each(s.ctx, disks, s.Provision))
	return disks
}

func (s *scenario) addLoadBalancers(external, internal int) []*harness.LoadBalancer {
	s.t.Helper()
	balancers := harness.NewLoadBalancers(external, internal)
	s.must(harness.Each(s.ctx, balancers, s.CreateService))
	return balancers
}

// calls returns the GCE calls since the scenario began or resetCalls was last called.
func (s *scenario) calls() emulator.Counts {
	s.t.Helper()
	calls, err := s.GCE.Counts(s.ctx)
	s.must(err)
	return calls
}

func (s *scenario) resetCalls() {
	s.t.Helper()
	s.must(s.ResetCalls(s.ctx))
}

// called checks that a GCE method has had at least n calls, to wait out refreshes.
func (s *scenario) called(method string, n int) harness.Check {
	return func(ctx context.Context) error {
		calls, err := s.GCE.Counts(ctx)
		if got := calls.Of(method, ""); err == nil && got < n {
			return fmt.Errorf("%s has had %d calls, want %d", method, got, n)
		}
		return err
	}
}

func (s *scenario) apiWrites() []harness.Request {
	s.t.Helper()
	writes, err := s.APIWrites()
	s.must(err)
	return writes
}
