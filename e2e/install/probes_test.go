package install

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func TestFailoverAndProbes(t *testing.T) {
	s := newScenario(t)
	s.install(chart, guardValues)
	balancers := harness.NewLoadBalancers(2, 0)

	t.Log("the leader's Pod is deleted")
	leader, standby := s.roles()
	s.must(s.pods().Delete(s.ctx, leader.Name, metav1.DeleteOptions{}))
	s.eventually(s.leads(standby))
	s.serve(balancers[0])
	s.eventually(s.replicasReady(len(s.VMs)))

	t.Log("the new leader hangs, and its readiness probe takes it out of the guard's Service")
	leader, standby = s.roles()
	s.must(s.RunPod(s.ctx, leader.Spec.NodeName, "freeze"))
	s.eventually(s.leads(standby), s.replicaIs(leader.Name, false, 0), s.guardAdmits("disk-1"))
	s.serve(balancers[1])

	t.Log("its liveness probe restarts it, as a standby")
	s.eventually(s.replicaIs(leader.Name, true, 1))
	s.must(s.replicaIs(standby.Name, true, 0)(s.ctx))
	s.must(s.leads(standby)(s.ctx))
	s.must(s.LoadBalancersServe(balancers, s.VMs)(s.ctx))
}
