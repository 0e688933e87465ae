package lbhosts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

func (c *Controller) syncPool(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	pools, waiting := c.readPools(view, service)
	it := item{partPool, names.Key(service)}
	var failures []error
	var existing []gce.Ref
	for _, pool := range pools {
		err := c.syncMembers(ctx, membership{
			item: it, view: view, service: service, resource: pool.Ref(), members: pool.Members,
			diff: func(hosts *hosts.Set) hosts.Diff { return hosts.Diff(pool.Members) },
			add:  c.env.Cache.AddPoolMembers, remove: c.env.Cache.RemovePoolMembers,
		})
		failures, existing = append(failures, err), append(existing, pool.Ref())
	}
	c.lastRight.forget(it, existing...)
	return cmp.Or(errors.Join(failures...), waiting)
}

// readPools returns the Service's pools, and ErrWaiting if there may be more.
func (c *Controller) readPools(view *gcecache.View, service *corev1.Service) (pools []*gce.TargetPool, waiting error) {
	if !c.services.Uses(service, names.External.Is) {
		return nil, nil
	}
	lb, region := names.Of(service.UID), gce.Regional(c.env.Cluster.Project, c.env.Cluster.Region)
	pools, waiting = readExisting[*gce.TargetPool](view, gce.KindTargetPool, region, string(lb), lb.SparePool())
	return slices.DeleteFunc(pools, func(pool *gce.TargetPool) bool {
		return !names.DescribesService(pool.Description, names.Key(service))
	}), waiting
}

// readExisting returns those of the named resources that exist, and ErrWaiting if there may be more.
// The loadbalancers controller reads the same pools and firewall rules, and reports it if that fails.
func readExisting[R gce.Resource](
	view *gcecache.View, kind gce.Kind, scope gce.Scope, names ...string,
) (found []R, waiting error) {
	for _, name := range names {
		switch answer := gcecache.Read[R](view, gce.Ref{Kind: kind, Key: scope.Key(name)}, time.Time{}); answer.State {
		case gcecache.Unknown:
			waiting = runner.ErrWaiting
		case gcecache.Present:
			found = append(found, answer.Value)
		}
	}
	return found, waiting
}
