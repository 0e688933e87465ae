package gce

import (
	"context"
	"fmt"
	"strconv"

	"google.golang.org/api/compute/v1"
)

const healthCheckFields = "name,description,checkIntervalSec,timeoutSec,healthyThreshold,unhealthyThreshold"

// KindHealthCheck is an internal backend service's health check.
const KindHealthCheck Kind = "healthChecks"

var _ = register(Descriptor{
	Kind: KindHealthCheck, Level: LevelGlobal, Noun: "health-checks",
	ReadPermissions: []string{"compute.healthChecks.list"},
	WritePermissions: []string{
		"compute.healthChecks.create", "compute.healthChecks.delete",
		"compute.healthChecks.get", "compute.healthChecks.update",
	},
	list: asResources((*Client).listHealthChecks),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "healthChecks.delete", k.Scope, c.api.HealthChecks.Delete(k.Project, k.Name))
	},
})

// KindRegionalHealthCheck is an external backend service's health check.
const KindRegionalHealthCheck Kind = "regionHealthChecks"

var _ = register(Descriptor{
	Kind: KindRegionalHealthCheck, Level: LevelRegional, Noun: "health-checks", Optional: true,
	ReadPermissions: []string{"compute.regionHealthChecks.list"},
	WritePermissions: []string{
		"compute.regionHealthChecks.create", "compute.regionHealthChecks.delete",
		"compute.regionHealthChecks.get", "compute.regionHealthChecks.update", "compute.regionHealthChecks.useReadOnly",
	},
	list: asResources((*Client).listRegionalHealthChecks),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "regionHealthChecks.delete", k.Scope, c.api.RegionHealthChecks.Delete(k.Project, k.Region, k.Name))
	},
})

// KindLegacyHealthCheck is a target pool's health check.
const KindLegacyHealthCheck Kind = "httpHealthChecks"

var _ = register(Descriptor{
	Kind: KindLegacyHealthCheck, Level: LevelGlobal, Noun: "http-health-checks",
	ReadPermissions: []string{"compute.httpHealthChecks.list"},
	WritePermissions: []string{
		"compute.httpHealthChecks.create", "compute.httpHealthChecks.delete",
		"compute.httpHealthChecks.get", "compute.httpHealthChecks.update",
	},
	list: asResources((*Client).listLegacyHealthChecks),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "httpHealthChecks.delete", k.Scope, c.api.HttpHealthChecks.Delete(k.Project, k.Name))
	},
})

// HealthCheck probes VMs over HTTP.
type HealthCheck struct {
	Key
	// Legacy is the older kind, the only one that a target pool accepts.
	Legacy      bool
	Description string
	// Port is zero for a check that does not speak HTTP.
	Port int64
	Path string
	Probing
}

// Probing is how often a check probes, and how many results in a row make a VM healthy or unhealthy.
type Probing struct {
	IntervalSeconds, TimeoutSeconds, HealthyAfter, UnhealthyAfter int64
}

// Ref implements Resource.
func (h *HealthCheck) Ref() Ref {
	switch {
	case h.Legacy:
		return Ref{KindLegacyHealthCheck, h.Key}
	case h.Region != "":
		return Ref{KindRegionalHealthCheck, h.Key}
	default:
		return Ref{KindHealthCheck, h.Key}
	}
}

// Describe implements Resource.
func (h *HealthCheck) Describe() string { return h.Description }

func (h *HealthCheck) fields() []Field {
	probing := fmt.Sprintf("every %ds for %ds, healthy after %d, unhealthy after %d",
		h.IntervalSeconds, h.TimeoutSeconds, h.HealthyAfter, h.UnhealthyAfter)
	return []Field{
		textField("description", h.Description, InPlace),
		textField("port", strconv.FormatInt(h.Port, 10), InPlace),
		textField("path", h.Path, InPlace),
		textField("probing", probing, InPlace),
	}
}

func (h *HealthCheck) references() []Ref { return nil }

func (c *Client) listHealthChecks(ctx context.Context, project Scope, selector Selector) (Listing[*HealthCheck], error) {
	newCall := func() *compute.HealthChecksListCall { return c.api.HealthChecks.List(project.Project) }
	return list(ctx, c, "healthChecks.list", project, selector, healthCheckPages(newCall), trimHealthCheck)
}

func (c *Client) listRegionalHealthChecks(ctx context.Context, region Scope, selector Selector) (Listing[*HealthCheck], error) {
	newCall := func() *compute.RegionHealthChecksListCall {
		return c.api.RegionHealthChecks.List(region.Project, region.Region)
	}
	return list(ctx, c, "regionHealthChecks.list", region, selector, healthCheckPages(newCall), trimHealthCheck)
}

func healthCheckPages[C listCall[C, *compute.HealthCheckList]](newCall func() C) pageFunc[compute.HealthCheck] {
	return pages(newCall, healthCheckFields+",httpHealthCheck(port,requestPath)",
		func(l *compute.HealthCheckList) page[compute.HealthCheck] {
			return page[compute.HealthCheck]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
}

func trimHealthCheck(scope Scope, h *compute.HealthCheck) *HealthCheck {
	http := orZero(h.HttpHealthCheck)
	return &HealthCheck{
		Key: scope.Key(h.Name), Description: h.Description, Port: http.Port, Path: http.RequestPath,
		Probing: Probing{h.CheckIntervalSec, h.TimeoutSec, h.HealthyThreshold, h.UnhealthyThreshold},
	}
}

func (c *Client) listLegacyHealthChecks(
	ctx context.Context, project Scope, selector Selector,
) (Listing[*HealthCheck], error) {
	newCall := func() *compute.HttpHealthChecksListCall { return c.api.HttpHealthChecks.List(project.Project) }
	fetch := pages(newCall, healthCheckFields+",port,requestPath",
		func(l *compute.HttpHealthCheckList) page[compute.HttpHealthCheck] {
			return page[compute.HttpHealthCheck]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	return list(ctx, c, "httpHealthChecks.list", project, selector, fetch,
		func(project Scope, h *compute.HttpHealthCheck) *HealthCheck {
			return &HealthCheck{
				Key: project.Key(h.Name), Legacy: true, Description: h.Description, Port: h.Port, Path: h.RequestPath,
				Probing: Probing{h.CheckIntervalSec, h.TimeoutSec, h.HealthyThreshold, h.UnhealthyThreshold},
			}
		})
}

func (h *HealthCheck) insert(ctx context.Context, c *Client) (Resource, error) {
	if h.Legacy {
		call := c.api.HttpHealthChecks.Insert(h.Project, h.legacyBody())
		return h, write(ctx, c, "httpHealthChecks.insert", h.Scope, call)
	}
	if h.Region != "" {
		return h, write(ctx, c, "regionHealthChecks.insert", h.Scope, c.api.RegionHealthChecks.Insert(h.Project, h.Region, h.body()))
	}
	return h, write(ctx, c, "healthChecks.insert", h.Scope, c.api.HealthChecks.Insert(h.Project, h.body()))
}

func (h *HealthCheck) update(ctx context.Context, c *Client, old Resource) error {
	switch {
	case h.Legacy:
		call := c.api.HttpHealthChecks.Patch(h.Project, h.Name, h.legacyBody())
		return write(ctx, c, "httpHealthChecks.patch", h.Scope, call)
	case old.(*HealthCheck).Port == 0:
		return c.overwriteHealthCheck(ctx, h)
	case h.Region != "":
		call := c.api.RegionHealthChecks.Patch(h.Project, h.Region, h.Name, h.body())
		return write(ctx, c, "regionHealthChecks.patch", h.Scope, call)
	default:
		return write(ctx, c, "healthChecks.patch", h.Scope, c.api.HealthChecks.Patch(h.Project, h.Name, h.body()))
	}
}

// overwriteHealthCheck turns a check of another protocol into an HTTP one. A patch
// would have to set the other probe to null, which GCE may refuse.
func (c *Client) overwriteHealthCheck(ctx context.Context, h *HealthCheck) error {
	if h.Region != "" {
		return c.overwriteRegionalHealthCheck(ctx, h)
	}
	call := c.api.HealthChecks.Get(h.Project, h.Name)
	current, err := get(ctx, c, "healthChecks.get", h.Scope, call, "logConfig,sourceRegions", untrimmed)
	if err != nil {
		return err
	}
	check := h.body()
	check.LogConfig, check.SourceRegions = current.LogConfig, current.SourceRegions
	return write(ctx, c, "healthChecks.update", h.Scope, c.api.HealthChecks.Update(h.Project, h.Name, check))
}

func (c *Client) overwriteRegionalHealthCheck(ctx context.Context, h *HealthCheck) error {
	read := c.api.RegionHealthChecks.Get(h.Project, h.Region, h.Name)
	current, err := get(ctx, c, "regionHealthChecks.get", h.Scope, read, "logConfig", untrimmed)
	if err != nil {
		return err
	}
	check := h.body()
	check.LogConfig = current.LogConfig
	return write(ctx, c, "regionHealthChecks.update", h.Scope, c.api.RegionHealthChecks.Update(h.Project, h.Region, h.Name, check))
}

func (h *HealthCheck) body() *compute.HealthCheck {
	return &compute.HealthCheck{
		Name: h.Name, Description: h.Description, Type: "HTTP",
		HttpHealthCheck:  &compute.HTTPHealthCheck{Port: h.Port, RequestPath: h.Path},
		CheckIntervalSec: h.IntervalSeconds, TimeoutSec: h.TimeoutSeconds,
		HealthyThreshold: h.HealthyAfter, UnhealthyThreshold: h.UnhealthyAfter,
	}
}

func (h *HealthCheck) legacyBody() *compute.HttpHealthCheck {
	return &compute.HttpHealthCheck{
		Name: h.Name, Description: h.Description, Port: h.Port, RequestPath: h.Path,
		CheckIntervalSec: h.IntervalSeconds, TimeoutSec: h.TimeoutSeconds,
		HealthyThreshold: h.HealthyAfter, UnhealthyThreshold: h.UnhealthyAfter,
	}
}
