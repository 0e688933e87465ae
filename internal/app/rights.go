package app

import (
	"context"
	"slices"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/ingressgce"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachguard"
)

const coordination = "coordination.k8s.io"

// rights returns every rule that the process's own account needs under these flags.
func (o *options) rights() []rbac.Rule {
	rules := []rbac.Rule{rbac.Allow("", "nodes", "list watch"), rbac.Allow("", "events", "create patch")}
	for _, name := range o.controllers.enabled() {
		rules = append(rules, extraRights()[name]...)
	}
	if o.controllers.has(serviceController) {
		rules = append(rules, rbac.Allow("", "services", "list watch"), rbac.Allow("discovery.k8s.io", "endpointslices", "list watch"))
	}
	if o.buildsBackendServices() {
		rules = append(rules, rbac.Allow("", "namespaces", "get").In("", metav1.NamespaceSystem))
		for _, lease := range ingressgce.Leases() {
			rules = append(rules, rbac.Allow(coordination, "leases", "get").In(metav1.NamespaceSystem, lease))
		}
	}
	return slices.Concat(rules, o.accountRights(), o.electionRights(), o.servingRights())
}

// accountRights are those that --use-service-account-credentials leaves to other accounts.
func (o *options) accountRights() (rules []rbac.Rule) {
	if o.useAccounts {
		return []rbac.Rule{
			rbac.Allow("", "serviceaccounts", "get create").In(metav1.NamespaceSystem, ""),
			rbac.Allow("", "serviceaccounts/token", "create").In(metav1.NamespaceSystem, ""),
		}
	}
	need := func(needed bool, more ...rbac.Rule) {
		if needed {
			rules = append(rules, more...)
		}
	}
	has, network := o.controllers.has, o.podNetwork
	need(has(nodeController) || has(lifecycleController) || network.allocate, rbac.Allow("", "nodes", "patch"))
	need(has(nodeController) || network.makesRoutes() || network.uses(cloudAllocator), rbac.Allow("", "nodes/status", "patch"))
	need(has(lifecycleController), rbac.Allow("", "nodes", "delete"))
	need(network.uses(rangeAllocator), rbac.Allow("", "nodes", "get"))
	need(has(serviceController), rbac.Allow("", "services/status", "patch"),
		rbac.Allow("", "configmaps", "create").In(metav1.NamespaceSystem, ""),
		rbac.Allow("", "configmaps", "list watch").In(metav1.NamespaceSystem, "ingress-uid"))
	return rules
}

func (o *options) electionRights() []rbac.Rule {
	if !o.election.LeaderElect {
		return nil
	}
	return []rbac.Rule{
		rbac.Allow(coordination, "leases", "create").In(o.election.ResourceNamespace, ""),
		rbac.Allow(coordination, "leases", "get update").In(o.election.ResourceNamespace, o.election.ResourceName),
	}
}

func (o *options) servingRights() (rules []rbac.Rule) {
	// With --authentication-kubeconfig or --authorization-kubeconfig, another account makes the reviews.
	if o.serving.BindPort != 0 && o.auth.authentication.RemoteKubeConfigFile == "" && o.auth.authorization.RemoteKubeConfigFile == "" {
		rules = append(rules, rbac.Allow("authentication.k8s.io", "tokenreviews", "create"),
			rbac.Allow("authorization.k8s.io", "subjectaccessreviews", "create"))
	}
	if o.guard.enabled {
		rules = append(rules, rbac.Allow("", "nodes", "get"),
			rbac.Allow("storage.k8s.io", "volumeattachments", "get list watch"),
			rbac.Allow(coordination, "leases", "get create update").In(attachguard.Namespace, ""))
	}
	return rules
}

// extraRights are the RBAC rules of the controllers that cloud-provider-gcp does not have.
// A role that a distribution wrote for cloud-provider-gcp will not include them.
func extraRights() map[string][]rbac.Rule {
	return map[string][]rbac.Rule{
		volumeController: {rbac.Allow("", "persistentvolumes", "list watch patch")},
		attachLimitController: {
			rbac.Allow("", "nodes", "patch"), rbac.Allow("", "persistentvolumes", "list watch"),
			rbac.Allow("storage.k8s.io", "volumeattachments", "list watch"), rbac.Allow("storage.k8s.io", "csinodes", "list watch patch"),
		},
		nodeGroupController: {
			rbac.Allow("gce-reconciler.dev", "nodegroups", "list watch"), rbac.Allow("gce-reconciler.dev", "nodegroups/status", "update"),
			rbac.Allow("", "nodes", "patch"), rbac.Allow("", "pods", "list"), rbac.Allow("", "pods/eviction", "create"),
		},
	}
}

// permitted returns the selected controllers, less those that lack one of their extraRights.
func (p *process) permitted(ctx context.Context) selection {
	selected := selection{}
	for _, name := range p.options.controllers.enabled() {
		missing, err := rbac.Missing(ctx, p.kube.controllers, extraRights()[name])
		if err != nil && ctx.Err() == nil {
			p.log.Warn("Could not check a controller's rights; starting it all the same",
				zap.String("controller", name), zap.Error(err))
		}
		if len(missing) == 0 {
			selected = append(selected, name)
			continue
		}
		p.log.Warn("A controller stays off for lack of RBAC rules. Add them and restart, or leave it out with --controllers",
			zap.String("controller", name), zap.Stringers("rules", missing))
	}
	return selected
}
