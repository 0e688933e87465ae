package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A quota is nearly spent from this share on, or with room for less than two more.
const nearlySpent = 0.8

var (
	loadBalancerQuotas = []string{
		"NETWORK_ENDPOINT_GROUPS", "REGIONAL_EXTERNAL_NETWORK_LB_BACKEND_SERVICES",
		"STATIC_ADDRESSES", "IN_USE_ADDRESSES", "INTERNAL_ADDRESSES", "FORWARDING_RULES", "EXTERNAL_NETWORK_LB_FORWARDING_RULES",
		"TARGET_POOLS", "BACKEND_SERVICES", "REGIONAL_INTERNAL_LB_BACKEND_SERVICES", "HEALTH_CHECKS", "INSTANCE_GROUPS",
	}
	firewallQuota, routeQuota = "FIREWALLS", "ROUTES"
)

// checkResourceQuotas looks at the quotas that the selected controllers draw on.
func (e *checker) checkResourceQuotas(ctx context.Context) {
	own, host := gce.Global(e.project), gce.Global(e.networkProject)
	metrics := map[gce.Scope][]string{}
	if e.LoadBalancers {
		metrics[own], metrics[e.region()] = slices.Clone(loadBalancerQuotas), loadBalancerQuotas
	}
	if e.LoadBalancers && !e.conf.SkipFirewalls {
		metrics[host] = append(metrics[host], firewallQuota)
	}
	if e.Routes {
		metrics[host] = append(metrics[host], routeQuota)
	}
	c, findings, seen := e.check("resources"), len(e.report.Findings), 0
	for _, scope := range slices.Compact([]gce.Scope{e.region(), own, host}) {
		if len(metrics[scope]) == 0 {
			continue
		}
		where := fmt.Sprintf("project %s (%s)", scope.Project, scope.Location())
		quotas, err := e.client.ListQuotas(ctx, scope)
		if err != nil {
			// A role from before this check lacks the permission, and the controllers do not need it.
			c.add(Skipped, fmt.Sprintf("The quotas of %s were not read: %s", where, explain(err)),
				"Grant compute.regions.get and compute.projects.get.")
		}
		for _, q := range quotas {
			if !slices.Contains(metrics[scope], q.Metric) || q.Limit < 0 {
				continue
			}
			seen++
			if q.Usage >= nearlySpent*q.Limit || q.Limit-q.Usage < 2 {
				c.add(Warning, fmt.Sprintf("The quota %s of %s is nearly spent: %.0f of %.0f.", q.Metric, where, q.Usage, q.Limit),
					"Ask Google for more, or delete what is unused. A change of a Service's ports needs one spare forwarding rule and IP.")
			}
		}
	}
	switch {
	case len(e.report.Findings) > findings:
	case seen == 0 && len(metrics) > 0:
		c.add(Skipped, "GCE shows none of the resource quotas that these flags draw on.", "")
	default:
		c.ok("GCE shows %d of the resource quotas that these flags draw on, and none is nearly spent.", seen)
	}
}
