package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func TestAServiceKeepsItsIPThroughItsLifeAndLeavesNothing(t *testing.T) {
	s := newScenario(t)
	s.hastenOperations()
	vms := s.addNodes(4)
	s.startLeader()
	balancers := s.addLoadBalancers(1, 1)
	external, internal := balancers[0], balancers[1]
	serving := s.LoadBalancersServe(balancers, vms)
	speak := func(protocols ...corev1.Protocol) { external.Protocols, internal.Protocols = protocols, protocols }
	update := func() { s.must(harness.Each(s.ctx, balancers, s.UpdateService)) }

	s.eventually(serving)
	s.expectFinalizers(external, "gke.networking.io/l4-netlb-v1")
	s.expectFinalizers(internal, "gke.networking.io/l4-ilb-v1")

	t.Log("SCTP cannot be served, and the Services keep what they had")
	speak(corev1.ProtocolSCTP)
	update()
	s.eventually(s.degraded(external, "SCTP"), s.degraded(internal, "SCTP"))
	speak(corev1.ProtocolTCP)
	s.must(serving(s.ctx))

	t.Log("TCP and UDP share the IP")
	speak(corev1.ProtocolTCP, corev1.ProtocolUDP)
	update()
	s.eventually(serving, s.degraded(external, ""), s.degraded(internal, ""), s.ChangesFinished())

	t.Log("the type changes to ClusterIP")
	external.Withdrawn, internal.Withdrawn = true, true
	update()
	s.eventually(s.NothingLeft())
}

func (s *scenario) expectFinalizers(lb *harness.LoadBalancer, ofKind string) {
	s.t.Helper()
	service, err := s.Service(s.ctx, lb)
	s.must(err)
	want := []string{ofKind, "service.kubernetes.io/load-balancer-cleanup"}
	if got := slices.Sorted(slices.Values(service.Finalizers)); !slices.Equal(got, want) {
		s.t.Errorf("%s has finalizers %v, want %v", lb.Service, got, want)
	}
}

// degraded checks that the Service's condition names the cause, or without a cause that it is not degraded.
func (s *scenario) degraded(lb *harness.LoadBalancer, cause string) harness.Check {
	return func(ctx context.Context) error {
		service, err := s.Service(ctx, lb)
		if err != nil {
			return err
		}
		condition := meta.FindStatusCondition(service.Status.Conditions, "gce-reconciler.dev/Degraded")
		degraded := condition != nil && condition.Status == metav1.ConditionTrue
		if degraded != (cause != "") || (degraded && !strings.Contains(condition.Message, cause)) {
			return fmt.Errorf("%s has the condition %v, want the cause %q", lb.Service, condition, cause)
		}
		return nil
	}
}
