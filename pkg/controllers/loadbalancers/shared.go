package loadbalancers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// syncShared makes the shared parts of one kind for their first user, and deletes them after their last.
func (j *job) syncShared(ctx context.Context) error {
	o := j.owners[j.item.shared]
	v, asked := o.lastVerdict(), o.lastAsked()
	holders := j.services.Matching(j.item.shared.Holds)
	if asked > v.settled {
		j.distrustEarlyReads()
	}
	var err error
	if len(holders) > 0 || asked > v.settled {
		err = j.convergeShared(ctx, holders)
	}
	if err == nil && asked > v.settled && !slices.ContainsFunc(holders, j.usesShared) {
		err = j.waitUntil(j.unseen.until(j.item))
	}
	switch {
	case err == nil:
		j.memory.converged()
		v = verdict{settled: asked, manual: j.manual}
	case errors.Is(err, errNoHosts):
		// Each Service finds that out for itself, and none needs to wait for it in order to go.
		v, err = verdict{settled: asked}, nil
	case errors.Is(err, runner.ErrWaiting) || ctx.Err() != nil || errors.Is(err, gce.ErrInUse):
	case j.memory.worthReporting(err):
		v.problems = []problem{problemOf(err)}
		// We go on trying for as long as there is a user, so no other Service need stay for it.
		if slices.ContainsFunc(holders, j.usesShared) {
			v.settled = asked
		}
	}
	if o.pronounce(v) {
		j.wakeServices()
	}
	return err
}

func (j *job) usesShared(service *corev1.Service) bool {
	return j.services.Serves(service) && names.WantedKind(service) == j.item.shared
}

func (j *job) convergeShared(ctx context.Context, holders []*corev1.Service) error {
	if err := j.checkPlace(); err != nil {
		return err
	}
	kind := j.item.shared
	users := slices.DeleteFunc(slices.Clone(holders), func(s *corev1.Service) bool { return !j.usesShared(s) })
	if !j.site.hasID {
		return j.createClusterID(ctx, len(users) > 0)
	}
	have, backends, err := j.readShared(len(users) > 0)
	if err != nil {
		return err
	}
	want := j.site.desiredShared(kind, servable(users), have, backends, j.owners[kind].widen.Load())
	if err := j.keepUsed(want, frozen(have, backends), holders); err != nil {
		return err
	}
	steps, err := j.plan(want, have, func(ref gce.Ref) bool { return backends.has(ref) || j.taken.has(ref) })
	if err != nil || len(steps) == 0 {
		return err
	}
	if steps[0].stage == blocked {
		return j.wait()
	}
	return cmp.Or(j.execute(ctx, firstStage(steps), j.countInUse), j.goOn())
}

func (j *job) countInUse(s step, err error) {
	if errors.Is(err, gce.ErrInUse) {
		j.owners[j.item.shared].refusals.count(s.ref())
	}
}

// createClusterID makes an ID for the first user, and restores a lost one for as long as a Service may have shared parts.
func (j *job) createClusterID(ctx context.Context, needed bool) error {
	former, service := j.formerClusterID(), first(j.services.Matching(j.concerns))
	if service == nil || (!needed && former == "") {
		return nil
	}
	write := rivals.Write{Object: service, Field: "ConfigMap kube-system/ingress-uid"}
	if !j.due(write) {
		return runner.ErrWaiting
	}
	created, err := j.clusterID.Create(ctx, former)
	if created {
		j.rivals.Wrote(write)
	}
	return cmp.Or(err, runner.ErrWaiting)
}

// formerClusterID returns the ID of a ConfigMap that has been deleted: the one in the
// names of our live resources, or else the one that we last saw. It is empty if there never was one.
func (j *job) formerClusterID() names.ClusterID {
	recovered := names.ClusterID(j.env.Settings.Finding(settings.ClusterID).Recovered)
	return cmp.Or(recovered, *cmp.Or(j.lastID.Load(), new(names.ClusterID)))
}

// readShared looks for groups to delete only after the last user has gone, and then in every zone.
func (j *job) readShared(used bool) (parts, backends, error) {
	kind := j.item.shared
	refs := j.site.sharedRefs(kind)
	var b backends
	if kind == names.Internal && !used && !j.opts.SkipGroups {
		zones := j.view.Zones(j.site.region.Project)
		if zones.State != gcecache.Present {
			return nil, b, runner.ErrWaiting
		}
		for _, zone := range zones.Value {
			refs = append(refs, j.site.groupRef(zone))
		}
	}
	have, err := j.readOurs(refs, func(resource gce.Resource) bool {
		return j.site.id.Describes(resource.Describe()) || names.DescribesService(resource.Describe(), resource.Ref().Name)
	})
	if kind == names.Internal && used {
		b = j.readBackends(have)
	}
	if err == nil && !used {
		j.assumeFirewall(have, j.site.checkFirewallRef(kind, j.site.id))
	}
	return have, b, err
}

// keepUsed adds to want those of the existing parts that something still refers to.
func (j *job) keepUsed(want, existing parts, holders []*corev1.Service) error {
	kind := j.item.shared
	refusals := &j.owners[kind].refusals
	surplus := slices.DeleteFunc(existing.refs(), want.has)
	refusals.forget(func(ref gce.Ref) bool { return !slices.Contains(surplus, ref) })
	if len(surplus) == 0 {
		return nil
	}
	var refs []gce.Ref
	for _, service := range holders {
		refs = append(refs, j.site.userRefs(names.Of(service.UID))...)
	}
	users, err := j.read(refs)
	if err != nil {
		return err
	}

	var keep func(...gce.Ref)
	keep = func(refs ...gce.Ref) {
		for _, ref := range refs {
			if existing.has(ref) && !want.has(ref) {
				want.add(existing[ref])
				keep(references(existing[ref])...)
			}
		}
	}
	for _, user := range users {
		keep(references(user)...)
	}
	keep(slices.DeleteFunc(surplus, func(ref gce.Ref) bool { return !refusals.conclusive(ref) })...)
	if want.has(j.site.checkRef(kind, j.site.id.HealthCheck())) {
		keep(j.site.checkFirewallRef(kind, j.site.id))
	}
	return nil
}
