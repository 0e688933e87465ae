package routes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// noteNextHops remembers the VM behind each next-hop IP, which cannot be looked up once its Node is gone.
func (c *Controller) noteNextHops(holders []holder, routes []*gce.Route) {
	for _, route := range routes {
		for _, h := range holders {
			if route.NextHopIP.IsValid() && c.owner.leadsTo(route, h.vm) {
				c.routes.setNextHop(route, h.vm.Key)
			}
		}
	}
}

// recentlyRead leaves out a route whose deletion has been paced, until a recent read shows that it still exists.
func (c *Controller) recentlyRead(view *gcecache.View, routes []*gce.Route) []*gce.Route {
	const recent = 30 * time.Second
	return slices.DeleteFunc(routes, func(route *gce.Route) bool {
		return c.pacedWarnings.Has(route.Name) && view.Resource(route.Ref(), time.Now().Add(-recent)).State != gcecache.Present
	})
}

// mayDeleteOrphan paces the deletion of a route whose range no Node has.
func (c *Controller) mayDeleteOrphan(route *gce.Route) bool {
	allowed, paced := c.orphans.Allow(route.Destination, []gce.Key{c.routes.nextHop(route)})
	if paced {
		c.pacedWarnings.Set(route.Name, c.formerNode(route), warnings.Warning{Reason: orphans.Reason, Message: fmt.Sprintf(
			"The route to %s is deleted only in its turn, because many Nodes have vanished while their VMs run. %s",
			route.Destination, orphans.Advice)})
	}
	return len(allowed) > 0
}

// formerNode stands for the Node that a stale route led to, so that there is an object for Events.
func (c *Controller) formerNode(route *gce.Route) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(c.routes.nextHop(route).Name, route.Name)}}
}
