package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/iam"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// checkWritePermissions asks IAM, and makes no write.
func (e *checker) checkWritePermissions(ctx context.Context) {
	c, needed, lacking := e.check("permissions"), e.writePermissions(), false
	for _, project := range slices.Sorted(maps.Keys(needed)) {
		missing, err := e.client.MissingPermissions(ctx, project, sets.List(needed[project]))
		switch {
		case err != nil:
			// The controllers do not use that API, so its failure says nothing against them.
			c.add(Skipped, fmt.Sprintf("Permissions to write in project %s were not tested: %s", project, explain(err)),
				"Enable the Cloud Resource Manager API, and use credentials that have the cloud-platform scope.")
		case len(missing) > 0:
			c.add(Warning, fmt.Sprintf("These credentials lack %s that the controllers need to write in project %s.",
				prose.Count(len(missing), "permission"), project),
				"Nothing, if they are meant to be read-only, or have these on single resources. Otherwise grant:", missing...)
		}
		lacking = lacking || err != nil || len(missing) > 0
	}
	if !lacking {
		c.ok("These credentials have every permission to write that these flags need.")
	}
}

// writePermissions returns, by project, what the selected controllers need besides their reads.
func (e *checker) writePermissions() map[string]sets.Set[string] {
	used := map[iam.Feature]bool{
		iam.Always: e.LoadBalancers || e.Routes || e.NodeGroups, iam.NodeGroups: e.NodeGroups, iam.Routes: e.Routes,
		iam.LoadBalancers: e.LoadBalancers, iam.Firewalls: e.LoadBalancers && !e.conf.SkipFirewalls,
		iam.BackendServices: e.BackendServices, iam.Labels: e.Labels,
	}
	needed := map[string]sets.Set[string]{}
	need := func(is bool, project, permission string) {
		if is {
			needed[project] = needed[project].Union(sets.New(permission))
		}
	}
	for _, use := range iam.Uses() {
		for _, permission := range use.Writes {
			own, host := use.Projects(permission)
			need(used[use.Feature] && own, e.project, permission)
			need(used[use.Feature] && host, e.networkProject, permission)
		}
	}
	return needed
}
