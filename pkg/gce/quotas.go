package gce

import (
	"context"

	"google.golang.org/api/compute/v1"
)

// Quota limits how many resources of some kind a project may have.
type Quota struct {
	// Metric is GCE's name for it, such as STATIC_ADDRESSES.
	Metric       string
	Usage, Limit float64
}

// ListQuotas returns the resource quotas of a region, or the global ones. GCE may leave some or all of them out.
func (c *Client) ListQuotas(ctx context.Context, scope Scope) ([]Quota, error) {
	const fields = "quotas(metric,usage,limit)"
	if scope.Region == "" {
		return get(ctx, c, "projects.get", scope, c.api.Projects.Get(scope.Project), fields,
			func(_ Scope, project *compute.Project) []Quota { return mapEach(project.Quotas, trimQuota) })
	}
	return get(ctx, c, "regions.get", scope, c.api.Regions.Get(scope.Project, scope.Region), fields,
		func(_ Scope, region *compute.Region) []Quota { return mapEach(region.Quotas, trimQuota) })
}

func trimQuota(quota *compute.Quota) Quota {
	q := orZero(quota)
	return Quota{Metric: q.Metric, Usage: q.Usage, Limit: q.Limit}
}
