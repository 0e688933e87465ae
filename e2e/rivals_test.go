package e2e

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func TestRivalWriterOfAServicesStatusGetsFewRewritesAndOneWarning(t *testing.T) {
	// Without backoff there are dozens of rewrites a second.
	const fight, mostRewrites = 6 * time.Second, 10
	s := newScenario(t)
	s.hastenOperations()
	vms, balancers := s.addNodes(2), s.addLoadBalancers(1, 0)
	s.startLeader()
	s.eventually(s.LoadBalancersServe(balancers, vms))
	before := len(s.apiWrites())
	s.resetCalls()

	s.keepPublishing(balancers[0], "192.0.2.1", fight)

	rewrites := 0
	for _, write := range s.apiWrites()[before:] {
		if write.Resource == "services/status" {
			rewrites++
		}
	}
	if rewrites == 0 || rewrites > mostRewrites {
		t.Fatalf("the status was rewritten %d times in %v, want 1 to %d", rewrites, fight, mostRewrites)
	}
	t.Logf("%d rewrites in %v; once the rival has gone, the true IP comes back", rewrites, fight)
	s.eventually(s.warned("ConflictingWriter", ""), s.LoadBalancersServe(balancers, vms))
	s.expectNoGCEWrites("over a fight about the status")
	if got := s.warnings(); len(got) != 1 || got[0].Count != 1 || got[0].InvolvedObject.Name != balancers[0].Service {
		t.Errorf("got the Warnings %v, want one, once, on the Service", got)
	}
}

// keepPublishing plays another controller, which for a while writes its own IP whenever the status has another.
func (s *scenario) keepPublishing(lb *harness.LoadBalancer, ip string, d time.Duration) {
	s.t.Helper()
	services := s.Kube.CoreV1().Services(metav1.NamespaceDefault)
	patch := fmt.Appendf(nil, `{"status": {"loadBalancer": {"ingress": [{"ip": %q}]}}}`, ip)
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		service, err := s.Service(s.ctx, lb)
		s.must(err)
		if ingress := service.Status.LoadBalancer.Ingress; len(ingress) != 1 || ingress[0].IP != ip {
			_, err := services.Patch(s.ctx, lb.Service, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
			s.must(err)
		}
	}
}
