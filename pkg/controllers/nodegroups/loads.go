package nodegroups

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// loadTTL is how long a look at a Node's Pods serves to choose among Nodes. The drain looks again.
	loadTTL = time.Minute
)

// load is what runs on a Node. Pods are not watched, since all of a large cluster's would cost far more memory than the rest.
type load struct {
	at time.Time
	// pods counts those that would have to be evicted.
	pods int
	// keeps says why the Pods keep their Node from being removed, if they do.
	keeps string
}

func loadOf(pods []corev1.Pod) load {
	l := load{at: time.Now(), pods: len(pods)}
	for _, pod := range pods {
		value, _ := lenient.Lookup(pod.Annotations, safeToEvict)
		if strings.EqualFold(value, "false") && pod.DeletionTimestamp == nil {
			l.keeps = fmt.Sprintf("its Pod %s/%s has the annotation %s: false", pod.Namespace, pod.Name, safeToEvict)
			break
		}
	}
	return l
}

// whyNodeIsKept returns what on the Node itself forbids its removal, or "".
func whyNodeIsKept(node *corev1.Node) string {
	switch disabled, _ := lenient.Lookup(node.Annotations, nodevm.ScaleDownDisabledAnnotation); {
	case nodevm.OptedOut(node):
		return "it has the label " + nodevm.OptOutLabel
	case strings.EqualFold(disabled, "true"):
		return "it has the annotation " + nodevm.ScaleDownDisabledAnnotation
	default:
		return ""
	}
}

// whyKept returns why a member must not be removed, or "".
func (o observed) whyKept(m member) string {
	if m.node == nil {
		return ""
	}
	if why := whyNodeIsKept(m.node); why != "" {
		return why
	}
	return o.memory.loads[m.node.UID].keeps
}

// readLoads looks at the Pods of the Nodes that could be removed, until it has found enough that are empty.
func (s *groupSync) readLoads(ctx context.Context, o observed) {
	loads := s.memory.loads
	maps.DeleteFunc(loads, func(_ types.UID, l load) bool { return time.Since(l.at) >= loadTTL })
	if whyLeftAlone(o) != (readiness{}) {
		return
	}
	wanted := o.surplus() - len(o.where(member.failedPlaceholder))
	// A Node that has not been looked at ranks just after the empty ones.
	for chunk := range slices.Chunk(o.removable(), nodesPerPass) {
		var unread []*corev1.Node
		for _, m := range chunk {
			if m.node == nil || slices.Contains(o.Status.Removing, m.Name) || o.podsOn(m) == 0 {
				wanted--
			} else if wanted > 0 && o.podsOn(m) == podsUnknown {
				unread = append(unread, m.node)
			}
		}
		for i, l := range s.listLoads(ctx, unread) {
			loads[unread[i].UID] = l
			if l.pods == 0 && l.keeps == "" {
				wanted--
			}
		}
	}
}

func (c *Controller) listLoads(ctx context.Context, nodes []*corev1.Node) []load {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	loads := make([]load, len(nodes))
	var lists sync.WaitGroup
	for i, node := range nodes {
		lists.Go(func() {
			// Any version will do, which the API server answers from its index of Pods by Node.
			pods, err := c.podsToEvict(ctx, node, "0")
			loads[i] = loadOf(pods)
			if err != nil {
				loads[i].keeps = "its Pods cannot be listed: " + err.Error()
			}
		})
	}
	lists.Wait()
	return loads
}

const podsUnknown = -1

func (o observed) podsOn(m member) int {
	if m.node == nil {
		return 0
	}
	if l, known := o.memory.loads[m.node.UID]; known {
		return l.pods
	}
	return podsUnknown
}
