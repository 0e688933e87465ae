package app

import (
	"context"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rbac"
)

// extraRights are what the controllers that cloud-provider-gcp lacks need. A
// distribution's role was not written for them.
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

// permitted returns the selection less the extra controllers that lack a right.
func (p *process) permitted(ctx context.Context) selection {
	selected := selection{}
	for _, name := range p.options.controllers.enabled() {
		missing, err := rbac.Missing(ctx, p.kube.controllers, extraRights()[name])
		if err != nil && ctx.Err() == nil {
			p.log.Warn("Could not check a controller's rights; starting it all the same", zap.String("controller", name), zap.Error(err))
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
