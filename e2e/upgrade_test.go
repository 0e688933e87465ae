package e2e

import (
	"context"
	"net/http"
	"path"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

func TestAClusterOfTheLastReleaseIsTakenOverUnderItsRights(t *testing.T) {
	const clusterCIDR = "100.96.0.0/11"
	s := newScenario(t)
	s.hastenOperations()
	released, err := s.InstallLastRelease(s.ctx)
	s.must(err)
	args := []string{"--allocate-node-cidrs", "--configure-cloud-routes", "--cluster-cidr=" + clusterCIDR}

	vms, disks := s.addNodes(8), s.addVolumes(2)
	balancers := harness.NewLoadBalancers(3, 5)
	for _, ofKind := range [][]*harness.LoadBalancer{balancers[:3], balancers[3:]} {
		ofKind[1].Local = true
		ofKind[2].Protocols = []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP}
	}
	balancers[6].SharesBackend, balancers[7].SharesBackend = true, true
	s.must(harness.Each(s.ctx, balancers, s.CreateService))
	allRight := []harness.Check{
		s.NodesMatch(vms), s.Routed("kubernetes", vms), s.VolumesMatch(disks), s.LoadBalancersServe(balancers, vms),
	}

	t.Log("the release makes the cluster")
	old, err := s.StartLeader(s.ctx, harness.ReplicaOptions{Binary: released, Args: args})
	s.must(err)
	s.eventually(append(allRight, s.Quiet())...)
	s.stop(old, syscall.SIGTERM)
	backendServices, err := s.GCE.BackendServices.List(s.ctx, "")
	s.must(err)
	if got, want := len(backendServices), 4; got != want {
		t.Fatalf("5 internal Services, of which 2 share, have %d backend services, want %d", got, want)
	}

	t.Log("this tree takes over")
	before := len(s.apiWrites())
	s.resetCalls()
	var recorded sync.Map
	tap := s.TapCompute(func(r *http.Request) {
		for _, lb := range balancers {
			if r.Method == http.MethodDelete && path.Base(r.URL.Path) == lb.Name {
				recorded.Store(lb, s.hasRecord(r.Context(), lb))
			}
		}
	})
	_, err = s.StartLeader(s.ctx, harness.ReplicaOptions{Args: append(args, quickRefresh), ComputeHost: tap})
	s.must(err)
	// The periodic reads show that every controller has looked, and had time to act.
	for _, method := range []string{"forwardingRules.list", "targetPools.list", "regionBackendServices.list", "firewalls.list", "routes.list"} {
		s.eventually(s.called(method, 3))
	}
	s.eventually(s.called("regionOperations.list", 1))
	s.eventually(allRight...)
	for _, lb := range balancers {
		s.eventually(s.ServiceReady(lb, "Serving", lb.IP))
	}
	// Each Service gains its Ready condition and the names of its resources, and that is all.
	writes := s.apiWrites()[before:]
	patched := sets.New[string]()
	for _, write := range writes {
		if write.Resource != "services/status" || patched.Has(write.Name) {
			t.Errorf("the upgrade made the write %v, among %v", write, writes)
		}
		patched.Insert(write.Name)
	}
	s.expectNoWritesSince(before + len(writes))

	t.Log("every Service moves to another port, and keeps its IP")
	for _, lb := range balancers {
		lb.Port = 443
	}
	s.must(harness.Each(s.ctx, balancers, s.UpdateService))
	s.eventually(s.LoadBalancersServe(balancers, vms), s.ChangesFinished())
	for _, lb := range balancers {
		s.eventually(s.degraded(lb, ""))
		if had, deleted := recorded.Load(lb); had != true {
			t.Errorf("%s: old rule deleted: %t, with the record stored: %v; want both", lb.Service, deleted, had)
		}
	}
}

func (s *scenario) hasRecord(ctx context.Context, lb *harness.LoadBalancer) bool {
	service, err := s.Service(ctx, lb)
	if err != nil {
		s.t.Error(err)
		return false
	}
	return service.Annotations[names.RecordAnnotation] != ""
}
