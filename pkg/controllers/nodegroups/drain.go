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
	// These end the client's own retries of an eviction that is told to wait.
	evictionTimeout = 3 * time.Second
	passTimeout     = 20 * time.Second
	emptyFor        = 2 * passTimeout
)

// drainResult is what the last pass found on a Node.
type drainResult struct {
	at    time.Time
	node  types.UID
	empty bool
	// obstacle says why a Pod could not be evicted.
	obstacle string
}

// emptied expires, since a pinned Pod can still arrive on a cordoned Node.
func (r drainResult) emptied(node *corev1.Node, now time.Time) bool {
	return r.empty && r.node == node.UID && now.Sub(r.at) < emptyFor
}

// drain makes one pass over the Nodes that have waited longest. It waits for no Pod.
func (j *job) drain(ctx context.Context, members []member) {
	m := j.memory
	if len(members) == 0 || time.Now().Before(m.nextDrain) {
		return
	}
	slices.SortStableFunc(members, func(a, b member) int { return m.drains[a.Name].at.Compare(m.drains[b.Name].at) })
	results := make([]drainResult, min(len(members), nodesPerPass))
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var passes sync.WaitGroup
	for i := range results {
		passes.Go(func() { results[i] = j.drainNode(ctx, members[i].node) })
	}
	passes.Wait()
	for i, result := range results {
		m.drains[members[i].Name] = result
	}
	if !j.env.Rehearsal { // The pace only delays evictions, and a plan shows them all.
		m.nextDrain = time.Now().Add(quickLook)
	}
	j.queue.Wake(j.group.Name)
}

func (c *Controller) drainNode(ctx context.Context, node *corev1.Node) drainResult {
	result := drainResult{at: time.Now(), node: node.UID}
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String()}
	list, err := c.env.Kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		result.obstacle = fmt.Sprintf("listing its Pods: %v", err)
		return result
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !holdsUp(&pod, node) })
	for _, pod := range pods {
		result.obstacle = cmp.Or(result.obstacle, c.evict(ctx, &pod))
	}
	result.empty = len(pods) == 0
	return result
}

// holdsUp reports whether the Pod has to go before its VM does.
func holdsUp(pod *corev1.Pod, node *corev1.Node) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	// No kubelet will confirm the end of a Pod on a dead Node.
	stranded := overdue(pod, 0) && !ready(node)
	return !mirror && !finished && !stranded && (owner == nil || owner.Kind != "DaemonSet")
}

// overdue reports whether a deleted Pod has outlived its grace period by this much.
func overdue(pod *corev1.Pod, by time.Duration) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > by
}

// evict returns what stands in the way, if anything.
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
