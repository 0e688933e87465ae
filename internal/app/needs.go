package app

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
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
	// With kubeconfigs of their own, the reviews are another account's.
	if o.serving.BindPort != 0 && o.auth.authentication.RemoteKubeConfigFile == "" && o.auth.authorization.RemoteKubeConfigFile == "" {
		rules = append(rules, rbac.Allow("authentication.k8s.io", "tokenreviews", "create"), rbac.Allow("authorization.k8s.io", "subjectaccessreviews", "create"))
	}
	if o.guard.enabled {
		rules = append(rules, rbac.Allow("", "nodes", "get"),
			rbac.Allow("storage.k8s.io", "volumeattachments", "get list watch"),
			rbac.Allow(coordination, "leases", "get create update").In(attachguard.Namespace, ""))
	}
	return rules
}
