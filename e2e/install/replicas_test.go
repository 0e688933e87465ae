package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

var chartObjects = metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=gce-reconciler"}

func (s *scenario) pods() typedcore.PodInterface { return s.Kube.CoreV1().Pods(metav1.NamespaceSystem) }

func (s *scenario) replicas() []corev1.Pod {
	s.t.Helper()
	list, err := s.pods().List(s.ctx, chartObjects)
	s.must(err)
	return list.Items
}

func isReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// replicasReady checks that there are n replicas, and that each passes its readiness probe.
func (s *scenario) replicasReady(n int) harness.Check {
	return func(context.Context) error {
		pods := s.replicas()
		if len(pods) != n {
			return fmt.Errorf("there are %d replicas, want %d", len(pods), n)
		}
		for _, pod := range pods {
			if !isReady(pod) {
				return fmt.Errorf("the Pod %s is not ready: %v", pod.Name, &pod.Status)
			}
		}
		return nil
	}
}

// replicaIs checks a Pod's readiness, and how often the kubelet has restarted it.
func (s *scenario) replicaIs(name string, ready bool, restarts int32) harness.Check {
	return func(ctx context.Context) error {
		pod, err := s.pods().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if got := pod.Status.ContainerStatuses[0].RestartCount; isReady(*pod) != ready || got != restarts {
			return fmt.Errorf("the Pod %s is ready: %t, with %d restarts; want %t and %d", name, isReady(*pod), got, ready, restarts)
		}
		return nil
	}
}

// roles returns the replica that holds the Lease, and the other one.
func (s *scenario) roles() (leader, standby corev1.Pod) {
	s.t.Helper()
	pods := s.replicas()
	s.eventually(func(ctx context.Context) error {
		slices.Reverse(pods)
		return s.leads(pods[0])(ctx)
	})
	return pods[0], pods[1]
}

// leads relies on a replica's identity, which starts with its host's name.
func (s *scenario) leads(pod corev1.Pod) harness.Check {
	return func(ctx context.Context) error {
		holder, err := s.LeaseHolder(ctx)
		if err == nil && !strings.HasPrefix(holder, pod.Spec.NodeName+"_") {
			return fmt.Errorf("the Lease is held by %q, want the replica on %s", holder, pod.Spec.NodeName)
		}
		return err
	}
}
