package gce

import (
	"context"
	"net/netip"

	"google.golang.org/api/compute/v1"
)

const (
	routeFields   = "name,description,network,destRange,nextHopInstance,nextHopIp,tags"
	routePriority = 1000
)

// KindRoute is a static route.
const KindRoute Kind = "routes"

var _ = register(Descriptor{
	Kind: KindRoute, Level: LevelNetwork, Noun: "routes",
	ReadPermissions:  []string{"compute.routes.list"},
	WritePermissions: []string{"compute.routes.create", "compute.routes.delete", "compute.networks.updatePolicy"},
	list:             asResources((*Client).listRoutes),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "routes.delete", k.Scope, c.api.Routes.Delete(k.Project, k.Name))
	},
})

// Route is a static VPC route.
type Route struct {
	Key
	Description string
	Network     Key
	Destination netip.Prefix
	// NextHop is zero unless it is a VM.
	NextHop Key
	// NextHopIP names the VM by its address instead. A route on a Shared VPC must,
	// since NextHop can only be a VM of the route's own project.
	NextHopIP netip.Addr
	// Tagged means that the route applies only to some VMs' traffic. It is read, never written.
	Tagged bool
}

// Ref implements Resource.
func (r *Route) Ref() Ref { return Ref{KindRoute, r.Key} }

// Describe implements Resource.
func (r *Route) Describe() string { return r.Description }

func (r *Route) fields() []Field {
	nextHop := zonalName(r.NextHop)
	if r.NextHopIP.IsValid() {
		nextHop = r.NextHopIP.String()
	}
	return []Field{
		textField("description", r.Description, NotCompared),
		textField("network", r.Network.Name, ByReplacement),
		textField("destination", r.Destination.String(), ByReplacement),
		textField("nextHop", nextHop, ByReplacement),
	}
}

func (r *Route) references() []Ref { return nil }

func (c *Client) listRoutes(ctx context.Context, project Scope, selector Selector) (Listing[*Route], error) {
	newCall := func() *compute.RoutesListCall { return c.api.Routes.List(project.Project) }
	fetch := pages(newCall, routeFields, func(l *compute.RouteList) page[compute.Route] {
		return page[compute.Route]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	return list(ctx, c, "routes.list", project, selector, fetch, trimRoute)
}

func trimRoute(project Scope, route *compute.Route) *Route {
	destination, _ := netip.ParsePrefix(normalCIDR(route.DestRange))
	nextHopIP, _ := netip.ParseAddr(route.NextHopIp)
	return &Route{
		Key: project.Key(route.Name), Description: intern(route.Description), Network: linkedKey(route.Network),
		Destination: destination, NextHop: linkedKey(route.NextHopInstance), NextHopIP: nextHopIP, Tagged: len(route.Tags) > 0,
	}
}

func (r *Route) insert(ctx context.Context, c *Client) (Resource, error) {
	body := &compute.Route{
		Name: r.Name, Description: r.Description, Network: r.Network.link("networks"), Priority: routePriority,
		DestRange: r.Destination.String(), NextHopInstance: r.NextHop.link("instances"),
	}
	if r.NextHopIP.IsValid() {
		body.NextHopIp = r.NextHopIP.String()
	}
	return r, write(ctx, c, "routes.insert", r.Scope, c.api.Routes.Insert(r.Project, body))
}

func (r *Route) update(context.Context, *Client, Resource) error { return errNoUpdate(r) }
