package emulator

import (
	"net/http"
	"reflect"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// serveLocations serves the projects, regions and zones that Config fixes.
func (e *Emulator) serveLocations() {
	zones := newStore(e, kind[compute.Zone]{api: "zones", name: "compute#zone", scope: projectWide})
	regions := newStore(e, kind[compute.Region]{api: "regions", name: "compute#region", scope: projectWide})
	for _, project := range e.cfg.projects() {
		p := newPlace(project, projectWide, "")
		for _, zone := range slices.Concat(e.cfg.Zones, e.cfg.UnusableZones) {
			k := p.key("regions", regionOf(zone))
			region := &compute.Region{Name: k.name, Description: k.name, Status: "UP"}
			if known, err := regions.get(k); err == nil {
				region.Zones = slices.Clone(known.Zones)
			}
			region.Zones = append(region.Zones, p.key("zones", zone).link())
			regions.put(k, region)
			zones.put(p.key("zones", zone), &compute.Zone{Name: zone, Description: zone, Status: "UP", Region: k.link()})
		}
	}
	zones.serveGet()
	zones.serveList()
	e.serve(regions.route("get", http.MethodGet, "/{name}").reads(reflect.TypeFor[compute.Region]()), func(c *call) ([]byte, error) {
		defer e.Addresses.lock()()
		stored, err := regions.get(c.key)
		if err != nil {
			return nil, err
		}
		region := *stored
		if quota := e.addressQuota(newPlace(c.key.project, regional, c.key.name)); quota != nil {
			region.Quotas = []*compute.Quota{quota}
		}
		return render(&region, c.mask), nil
	})
	regions.serveList()
	e.serve(route{id: "projects.get", verb: http.MethodGet}.reads(reflect.TypeFor[compute.Project]()), e.getProject)
}

func (e *Emulator) getProject(c *call) ([]byte, error) {
	project := &compute.Project{
		Kind: "compute#project", Name: c.key.project, Id: e.cfg.ProjectNumber(c.key.project), SelfLink: c.key.place.link(),
		DefaultNetworkTier: "PREMIUM", XpnProjectStatus: "UNSPECIFIED_XPN_PROJECT_STATUS", Quotas: e.projectQuotas(c.key.project),
	}
	if project.Name == e.cfg.NetworkProject && project.Name != e.cfg.Project {
		project.XpnProjectStatus = "HOST"
	}
	return render(project, c.mask), nil
}
