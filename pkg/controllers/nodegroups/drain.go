package nodegroups

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// nodesPerPass keeps a large shrink from using up the process's API budget.
	nodesPerPass = 20
	// When the API server tells an eviction to wait, client-go retries it. These timeouts cut that short.
	evictionTimeout = 3 * time.Second
	passTimeout     = 20 * time.Second
	// emptyTTL is how long a Node that was found empty counts as drained.
	emptyTTL = 2 * passTimeout
)

// drainResult is what the last pass found on a Node.
type drainResult struct {
	at    time.Time
	node  types.UID
	empty bool
	// load is set if a Pod may not be evicted. None was, and another Node is to be chosen.
	load load
	// obstacle says why a Pod could not be evicted.
	obstacle string
}

// isDrained reports whether the Node was found empty a moment ago.
// An older result does not count, since a Pod that sets its own nodeName can still arrive on a cordoned Node.
func (r drainResult) isDrained(node *corev1.Node, now time.Time) bool {
	return r.empty && r.node == node.UID && now.Sub(r.at) < emptyTTL
}

// drain makes one pass over the Nodes that have waited longest. It waits for no Pod.
func (s *groupSync) drain(ctx context.Context, members []member) {
	m := s.memory
	if len(members) == 0 || time.Now().Before(m.nextDrain) {
		return
	}
	slices.SortStableFunc(members, func(a, b member) int { return m.drains[a.Name].at.Compare(m.drains[b.Name].at) })
	results := make([]drainResult, min(len(members), nodesPerPass))
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var passes sync.WaitGroup
	for i := range results {
		passes.Go(func() { results[i] = s.drainNode(ctx, members[i].node) })
	}
	passes.Wait()
	for i, result := range results {
		m.drains[members[i].Name] = result
		if result.load.keeps != "" {
			m.loads[result.node] = result.load
		}
	}
	if !s.env.Rehearsal { // The pace only delays evictions, and a plan shows them all.
		m.nextDrain = time.Now().Add(pollInterval)
	}
	s.queue.Wake(s.group.Name)
}

func (c *Controller) drainNode(ctx context.Context, node *corev1.Node) drainResult {
	result := drainResult{at: time.Now(), node: node.UID}
	pods, err := c.podsToEvict(ctx, node, "")
	if err != nil {
		result.obstacle = fmt.Sprintf("listing its Pods: %v", err)
		return result
	}
	if found := loadOf(pods); found.keeps != "" {
		result.load = found
		return result
	}
	for _, pod := range pods {
		result.obstacle = cmp.Or(result.obstacle, c.evict(ctx, &pod))
	}
	result.empty = len(pods) == 0
	return result
}

func (c *Controller) podsToEvict(ctx context.Context, node *corev1.Node, resourceVersion string) ([]corev1.Pod, error) {
	list, err := c.env.Kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String(), ResourceVersion: resourceVersion,
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !blocksDeletion(&pod, node) }), nil
}

// blocksDeletion reports whether the Pod has to go before its VM does.
func blocksDeletion(pod *corev1.Pod, node *corev1.Node) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	// No kubelet will confirm the end of a Pod on a dead Node.
	neverConfirmed := overdue(pod, 0) && !ready(node)
	return !mirror && !finished && !neverConfirmed && (owner == nil || owner.Kind != "DaemonSet")
}

// overdue reports whether a deleted Pod has outlived its grace period by this much.
func overdue(pod *corev1.Pod, by time.Duration) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > by
}

// evict asks for the Pod to be evicted. It returns why the Pod is stuck, or "".
func (c *Controller) evict(ctx context.Context, pod *corev1.Pod) (obstacle string) {
	if overdue(pod, time.Minute) {
		return fmt.Sprintf("Pod %s/%s is still terminating after its grace period", pod.Namespace, pod.Name)
	}
	if pod.DeletionTimestamp != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()
	err := c.env.Kube.CoreV1().Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
	})
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return ""
	}
	return fmt.Sprintf("evicting Pod %s/%s: %v", pod.Namespace, pod.Name, err)
}
