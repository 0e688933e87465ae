package loadbalancers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// findLeftovers looks for the parts of a Service that lost its type and its
// finalizers while no leader was watching. Nothing else would lead us to them.
func (c *Controller) findLeftovers(ctx context.Context) error {
	if _, everServed := c.clusterID.Get(); !everServed && c.opts.ClusterUID == "" {
		return nil
	}
	byName, byKey := map[names.LB]*corev1.Service{}, map[string]*corev1.Service{}
	for _, service := range c.services.Matching(names.MayHaveLeftParts) {
		byName[names.Of(service.UID)], byKey[names.Key(service)] = service, service
	}
	if len(byName) == 0 {
		return nil
	}
	c.mu.Lock()
	cluster := c.cluster()
	c.mu.Unlock()
	prefixes := cluster.PartPrefixes()
	// At the first look, a list of endpoint groups would read their endpoints a second time, beside their Services.
	if time.Since(c.startedAt) >= gcecache.LongestWrite {
		prefixes = append(prefixes, cluster.OptionalPartPrefixes()...)
	}
	for _, prefix := range prefixes {
		found, err := c.env.Cache.ListOnce(ctx, prefix.Kind, prefix.Scope, prefix.Name)
		if err != nil && !errors.Is(err, gce.ErrForbidden) {
			return fmt.Errorf("looking for load balancers that have lost their Service's finalizers: %w", err)
		}
		for _, part := range found {
			lb, _ := names.OfPart(part.Ref().Name)
			service := cmp.Or(byName[lb], byKey[names.DescribedService(part.Describe())])
			if service != nil && cluster.IsLeftover(service, part) {
				c.trackLeftover(service)
			}
		}
	}
	return nil
}

// listUsers finds the load balancers that may use a set of shared parts, whether or not they still have a
// Service. A failed list is not repeated, since GCE refuses to delete a part that is in use anyway.
func (c *Controller) listUsers(ctx context.Context, it item) {
	c.mu.Lock()
	cluster := c.cluster()
	c.mu.Unlock()
	users := map[gce.Ref][]gce.Ref{}
	for _, prefix := range cluster.PartPrefixes() {
		if prefix.Kind == gce.KindTargetPool || prefix.Kind == gce.KindBackendService {
			found, _ := c.env.Cache.ListOnce(ctx, prefix.Kind, prefix.Scope, prefix.Name)
			for _, target := range found {
				for _, part := range gce.References(target) {
					users[part] = append(users[part], target.Ref())
				}
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shared[it.shared].users = users
	c.queue.Wake(it)
}

func (c *Controller) trackLeftover(listed *corev1.Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[listed.UID] != nil {
		return
	}
	// The handler has passed over whatever happened to the Service during the list.
	state := c.track(listed)
	if latest := c.services.Get(names.Key(listed)); latest != nil && latest.UID == listed.UID {
		state.Service = latest
	} else {
		state.Gone = true
	}
	c.queue.Add(itemOf(listed))
}
