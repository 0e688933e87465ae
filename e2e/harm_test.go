package e2e

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// forbidHarmToNodes sees every version of every Node from now on. It ends the test as soon as one is
// deleted, has an unavailable network, or has a taint other than these and those of any new Node.
func (s *scenario) forbidHarmToNodes(taints []string) {
	s.t.Helper()
	taints = append(taints, cloudproviderapi.TaintExternalCloudProvider, corev1.TaintNodeNotReady)
	nodes := s.Kube.CoreV1().Nodes()
	list, err := nodes.List(s.ctx, metav1.ListOptions{})
	s.must(err)
	ctx, cancel := context.WithCancelCause(s.ctx)
	s.ctx = ctx
	// An API server may close a watch at any time, and this kind of watcher then resumes it.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: nodes.Watch})
	s.must(err)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for event := range watcher.ResultChan() {
			if harm := harmIn(event, taints); harm != nil {
				s.t.Error(harm)
				cancel(harm)
				return
			}
		}
	}()
	s.t.Cleanup(func() { <-ended })
}

func harmIn(event watch.Event, allowedTaints []string) error {
	node, ok := event.Object.(*corev1.Node)
	if !ok {
		return fmt.Errorf("the watch of Nodes failed: %v", event.Object)
	}
	if event.Type == watch.Deleted {
		return fmt.Errorf("the Node %s was deleted", node.Name)
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeNetworkUnavailable && condition.Status != corev1.ConditionFalse {
			return fmt.Errorf("the Node %s was made NetworkUnavailable: %s", node.Name, condition.Message)
		}
	}
	for _, taint := range node.Spec.Taints {
		if !slices.Contains(allowedTaints, taint.Key) {
			return fmt.Errorf("the Node %s got the taint %s", node.Name, taint.Key)
		}
	}
	return nil
}

func (s *scenario) warnings() []corev1.Event {
	s.t.Helper()
	warnings, err := s.Warnings(s.ctx)
	s.must(err)
	return warnings
}

// expectNoWarningsBut fails for each of the reconciler's Warnings whose reason is not among those allowed.
func (s *scenario) expectNoWarningsBut(allowed ...string) {
	s.t.Helper()
	for _, warning := range s.warnings() {
		if !slices.Contains(allowed, warning.Reason) {
			s.t.Errorf("a false Warning about %s: %s: %s", warning.InvolvedObject.Name, warning.Reason, warning.Message)
		}
	}
}
