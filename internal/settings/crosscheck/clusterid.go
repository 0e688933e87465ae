package crosscheck

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// idUse is a shared resource, named after a cluster ID, that one of our load balancers uses.
type idUse struct {
	id      names.ClusterID
	part    gce.Ref
	service *corev1.Service
}

// checkClusterID compares the ID with the names of the shared resources in use.
// If the ID's ConfigMap is missing, it recovers the ID from those names.
func (e *evidence) checkClusterID() result {
	groups, checks, progress := e.sharedResourcesInUse()
	// Instance groups outrank health checks. A VM can be in only one load-balanced group, so a wrong ID
	// would break the groups, whereas a health check is easily replaced.
	uses := groups
	if len(uses) == 0 {
		uses = checks
	}
	fits := func(use idUse) bool { return e.ClusterID != nil && use.fits(*e.ClusterID) }
	switch {
	case slices.ContainsFunc(groups, fits):
		// No pending read can change this answer, so do not hold up changes to the groups' members.
		return confirmed
	case progress == somePending || (progress == someDenied && e.ClusterID == nil):
		return unchecked
	case progress == someDenied && len(groups) == 0:
		// Let the Services read, though not write: each one's own read will be denied too, and it reports that on its condition.
		return unconfirmed
	case len(uses) == 0:
		return confirmed
	case e.ClusterID == nil:
		found := confirmed
		found.Recovered = string(recoverID(uses, checks))
		return found
	case slices.ContainsFunc(uses, fits):
		return confirmed
	}
	return e.contradicted(settings.ClusterID, uses[0].service, fmt.Sprintf("the load balancer of Service %s uses %s, which is named after %q",
		names.Key(uses[0].service), uses[0].part, recoverID(uses, checks)))
}

// fits reports whether the resource is named after id. Another controller may add a suffix to a group's name.
func (u idUse) fits(id names.ClusterID) bool {
	return u.id == id || (u.part.Kind == gce.KindInstanceGroup && strings.HasPrefix(u.part.Name, id.InstanceGroup()+"-") && id != "")
}

// recoverID prefers the spelling in a health check's name, which never has a suffix.
func recoverID(uses, checks []idUse) names.ClusterID {
	for _, check := range checks {
		if uses[0].fits(check.id) {
			return check.id
		}
	}
	return uses[0].id
}

func (e *evidence) sharedResourcesInUse() (groups, checks []idUse, progress readProgress) {
	note := func(uses *[]idUse, service *corev1.Service, part gce.Ref) {
		if id, shared := names.ClusterOf(part.Name); shared {
			*uses = append(*uses, idUse{id, part, service})
		}
	}
	pools, poolReads := readLive[*gce.TargetPool](e, e.provisionedServices(), named(gce.KindTargetPool, e.region()))
	for _, pool := range pools {
		note(&checks, pool.service, pool.resource.HealthCheck)
	}
	backends, backendReads := readLive[*gce.BackendService](e, e.provisionedServices(), named(gce.KindBackendService, e.region()))
	for _, backend := range backends {
		note(&checks, backend.service, backend.resource.HealthCheck)
		for _, group := range backend.resource.Groups {
			note(&groups, backend.service, gce.Ref{Kind: gce.KindInstanceGroup, Key: group})
		}
	}
	// A shared backend service uses the instance groups, so its name is as strong evidence as theirs.
	rules, ruleReads := readLive[*gce.ForwardingRule](e, e.provisionedServices(), named(gce.KindForwardingRule, e.region()))
	for _, rule := range rules {
		note(&groups, rule.service, rule.resource.Target)
	}
	return groups, checks, max(poolReads, backendReads, ruleReads)
}
