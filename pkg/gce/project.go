package gce

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
)

// ProjectID returns the ID of a project given by ID or number. Only a number costs a call.
func (c *Client) ProjectID(ctx context.Context, idOrNumber string) (string, error) {
	if idOrNumber == "" || strings.Trim(idOrNumber, "0123456789") != "" {
		return idOrNumber, nil
	}
	return get(ctx, c, "projects.get", Global(idOrNumber), c.api.Projects.Get(idOrNumber), "name",
		func(_ Scope, project *compute.Project) string { return project.Name })
}

// Zone is a zone that GCE lists for a project. That is no promise that the project can use it.
type Zone struct {
	Name string
	// Down means that GCE gives the zone's status as DOWN.
	Down bool
}

// ListZones returns the names of a region's zones, sorted.
func (c *Client) ListZones(ctx context.Context, region Scope) ([]string, error) {
	zones, err := c.DescribeZones(ctx, region)
	return mapEach(zones, func(zone Zone) string { return zone.Name }), err
}

// DescribeZones returns the zones of a region, sorted by name.
func (c *Client) DescribeZones(ctx context.Context, region Scope) ([]Zone, error) {
	newCall := func() *compute.ZonesListCall { return c.api.Zones.List(region.Project) }
	fetch := pages(newCall, "name,region,status", func(l *compute.ZoneList) page[compute.Zone] {
		return page[compute.Zone]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	var zones []Zone
	_, err := eachItem(ctx, c, "zones.list", Global(region.Project), "", fetch, func(zone *compute.Zone) {
		if lastSegment(zone.Region) == region.Region {
			zones = append(zones, Zone{Name: zone.Name, Down: zone.Status == "DOWN"})
		}
	})
	if err != nil {
		return nil, err
	}
	// A search through no zones would prove every VM absent.
	if len(zones) == 0 {
		return nil, fmt.Errorf("project %s has no zone in region %s; check local-zone in gce.conf",
			region.Project, region.Region)
	}
	slices.SortFunc(zones, func(a, b Zone) int { return strings.Compare(a.Name, b.Name) })
	return zones, nil
}
