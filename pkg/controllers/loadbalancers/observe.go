package loadbalancers

import (
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

func (j *serviceJob) readOwn() (parts, error) {
	return j.readOurs(j.site.ownRefs(names.Of(j.service.UID)), j.owns)
}

// owns goes by the description of a resource that has one of the Service's names.
func (j *serviceJob) owns(resource gce.Resource) bool {
	text := resource.Describe()
	described := names.DescribesService(text, j.item.service)
	switch r := resource.(type) {
	case *gce.Address:
		// An address that we did not reserve is never released.
		return described && text != ""
	case *gce.ForwardingRule:
		return described && !externalWithBackendService(r)
	case *gce.HealthCheck:
		return described || names.DescribesService(text, r.Name)
	default:
		return described
	}
}

func externalWithBackendService(rule *gce.ForwardingRule) bool {
	return !rule.Internal && rule.Target.Kind == gce.KindBackendService
}

// builtByIngressGCE spots a load balancer of that controller whose Service has lost its marks.
func (j *serviceJob) builtByIngressGCE() bool {
	return !names.External.Holds(j.service) && slices.ContainsFunc(every[*gce.ForwardingRule](j.taken), externalWithBackendService)
}

// sharedExists reports whether a shared health check or backend service is known to be there.
func (j *serviceJob) sharedExists(ref gce.Ref) bool {
	shared := slices.Contains(j.site.sharedRefs(names.WantedKind(j.service)), ref)
	return shared && j.view.Resource(ref, anyAge).State == gcecache.Present
}

// addresses implements neighbours. An address is often reserved just before the Service names it.
func (j *serviceJob) addresses(ip string) ([]*gce.Address, error) {
	since := j.memory.born
	if j.memory.since.After(since) {
		since = j.memory.since
	}
	answer := j.view.Reservations(j.site.region, ip, since)
	if answer.State == gcecache.Unknown {
		return nil, runner.ErrWaiting
	}
	for _, address := range answer.Value {
		if unfinished(address) {
			return nil, j.awaitInsert(address.Ref())
		}
	}
	own := j.site.ownRefs(names.Of(j.service.UID))
	return slices.DeleteFunc(slices.Clone(answer.Value), func(a *gce.Address) bool { return slices.Contains(own, a.Ref()) && j.owns(a) }), nil
}

// rule implements neighbours.
func (j *serviceJob) rule(ref gce.Ref) (*gce.ForwardingRule, error) {
	found, err := j.read([]gce.Ref{ref})
	return part[*gce.ForwardingRule](found, ref), err
}
