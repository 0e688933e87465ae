package gce

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/compute/v1"
)

const (
	// MaxEndpointsPerCall is the most endpoints that we attach or detach in one call. GCE's own limit is not documented.
	MaxEndpointsPerCall = 500
	// MaxBackends is the most groups that a backend service takes.
	MaxBackends = 50
	// parallelEndpointReads is how many groups of one zone have their endpoints read at once.
	parallelEndpointReads = 10
)

// KindEndpointGroup is a zonal network endpoint group of the type GCE_VM_IP.
const KindEndpointGroup Kind = "networkEndpointGroups"

var _ = register(Descriptor{
	Kind: KindEndpointGroup, Level: LevelZonal, Noun: "network-endpoint-groups", Optional: true,
	ReadPermissions: []string{"compute.networkEndpointGroups.list", "compute.networkEndpointGroups.get"},
	WritePermissions: []string{
		"compute.networkEndpointGroups.create", "compute.networkEndpointGroups.delete", "compute.networkEndpointGroups.use",
		"compute.networkEndpointGroups.attachNetworkEndpoints", "compute.networkEndpointGroups.detachNetworkEndpoints",
		"compute.instances.use", "compute.networks.use", "compute.subnetworks.use",
	},
	list: asResources((*Client).listEndpointGroups),
	delete: func(ctx context.Context, c *Client, k Key) error {
		defer c.knownEndpoints.forget(k)
		return write(ctx, c, "networkEndpointGroups.delete", k.Scope, c.api.NetworkEndpointGroups.Delete(k.Project, k.Zone, k.Name))
	},
})

// EndpointGroup holds some VMs of one zone and subnet for one load balancer. An insert makes it empty.
type EndpointGroup struct {
	Key
	Description     string
	Network, Subnet Key
	// Endpoints are sorted. They include those that are being drained.
	Endpoints []Endpoint
}

// Endpoint is a VM in an endpoint group. It may outlive the VM, and then keeps the IP that the VM had.
type Endpoint struct {
	VM Key
	IP string
}

func compareEndpoints(a, b Endpoint) int { return cmp.Or(a.VM.Compare(b.VM), cmp.Compare(a.IP, b.IP)) }

// Endpoint returns the VM as an endpoint. Its IP is empty while GCE has yet to give it one.
func (i *Instance) Endpoint() Endpoint {
	if len(i.NICs) == 0 {
		return Endpoint{VM: i.Key}
	}
	return Endpoint{i.Key, cmp.Or(i.NICs[0].InternalIPv4, NormalIP(i.NICs[0].IPv6))}
}

// Ref implements Resource.
func (g *EndpointGroup) Ref() Ref { return Ref{KindEndpointGroup, g.Key} }

// Describe implements Resource.
func (g *EndpointGroup) Describe() string { return g.Description }

// VMs returns the VM of each endpoint.
func (g *EndpointGroup) VMs() []Key {
	return mapEach(g.Endpoints, func(e Endpoint) Key { return e.VM })
}

// With returns the group with these endpoints attached.
func (g *EndpointGroup) With(endpoints []Endpoint) *EndpointGroup {
	return copyWith(g, func(next *EndpointGroup) {
		next.Endpoints = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(g.Endpoints, endpoints)), compareEndpoints))
	})
}

// Without returns the group with these endpoints detached.
func (g *EndpointGroup) Without(endpoints []Endpoint) *EndpointGroup {
	return copyWith(g, func(next *EndpointGroup) {
		next.Endpoints = slices.DeleteFunc(slices.Clone(g.Endpoints), func(e Endpoint) bool { return slices.Contains(endpoints, e) })
	})
}

func (g *EndpointGroup) fields() []Field {
	return []Field{textField("description", g.Description, NotCompared), textField("subnet", g.Subnet.Name, ByReplacement)}
}

func (g *EndpointGroup) references() []Ref { return nil }

func (g *EndpointGroup) update(context.Context, *Client, Resource) error { return errNoUpdate(g) }

func (g *EndpointGroup) insert(ctx context.Context, c *Client) (Resource, error) {
	body := &compute.NetworkEndpointGroup{
		Name: g.Name, Description: g.Description, NetworkEndpointType: "GCE_VM_IP",
		Network: g.Network.link("networks"), Subnetwork: g.Subnet.link("subnetworks"),
	}
	return g, write(ctx, c, "networkEndpointGroups.insert", g.Scope, c.api.NetworkEndpointGroups.Insert(g.Project, g.Zone, body))
}

// listedGroup is a group as a list shows it: without its endpoints.
type listedGroup struct {
	*EndpointGroup
	version groupVersion
}

// listEndpointGroups costs one more call for each group whose endpoints must be read; see knownEndpoints.
func (c *Client) listEndpointGroups(ctx context.Context, zone Scope, selector Selector) (Listing[*EndpointGroup], error) {
	newCall := func() *compute.NetworkEndpointGroupsListCall {
		return c.api.NetworkEndpointGroups.List(zone.Project, zone.Zone)
	}
	fetch := pages(newCall, "id,name,description,network,subnetwork,size",
		func(l *compute.NetworkEndpointGroupList) page[compute.NetworkEndpointGroup] {
			return page[compute.NetworkEndpointGroup]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	listed, err := list(ctx, c, "networkEndpointGroups.list", zone, selector, fetch,
		func(zone Scope, g *compute.NetworkEndpointGroup) listedGroup {
			return listedGroup{
				&EndpointGroup{Key: zone.Key(g.Name), Description: g.Description, Network: linkedKey(g.Network), Subnet: linkedKey(g.Subnetwork)},
				groupVersion{g.Id, g.Size},
			}
		})
	if err != nil {
		return Listing[*EndpointGroup]{}, err
	}
	groups := Listing[*EndpointGroup]{Items: map[string]*EndpointGroup{}, Calls: listed.Calls}
	for name, group := range listed.Items {
		groups.Items[name] = group.EndpointGroup
	}
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelEndpointReads)
	for _, group := range c.knownEndpoints.fill(zone, selector, listed.Items) {
		reads.Go(func() error {
			calls, err := c.readEndpoints(ctx, group)
			mu.Lock()
			defer mu.Unlock()
			if groups.Calls += calls; errors.Is(err, ErrNotFound) {
				delete(groups.Items, group.Name)
				return nil
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return Listing[*EndpointGroup]{}, err
	}
	return groups, nil
}

func (c *Client) readEndpoints(ctx context.Context, group listedGroup) (calls int, err error) {
	newCall := func() *compute.NetworkEndpointGroupsListNetworkEndpointsCall {
		request := &compute.NetworkEndpointGroupsListEndpointsRequest{}
		return c.api.NetworkEndpointGroups.ListNetworkEndpoints(group.Project, group.Zone, group.Name, request)
	}
	fetch := pages(newCall, "networkEndpoint(instance,ipAddress,ipv6Address)",
		func(l *compute.NetworkEndpointGroupsListNetworkEndpoints) page[compute.NetworkEndpointWithHealthStatus] {
			return page[compute.NetworkEndpointWithHealthStatus]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	remember := c.knownEndpoints.beginRead(group)
	var endpoints []Endpoint
	calls, err = eachItem(ctx, c, "networkEndpointGroups.listNetworkEndpoints", group.Scope, "", fetch,
		func(item *compute.NetworkEndpointWithHealthStatus) {
			e := orZero(item.NetworkEndpoint)
			endpoints = append(endpoints, Endpoint{group.Scope.Key(lastSegment(e.Instance)), cmp.Or(e.IpAddress, NormalIP(e.Ipv6Address))})
		})
	if err == nil {
		slices.SortFunc(endpoints, compareEndpoints)
		group.Endpoints = endpoints
		remember(endpoints)
	}
	return calls, err
}

// AttachEndpoints adds at most MaxEndpointsPerCall endpoints to a group. For one that is being drained, it cancels the detach.
func (c *Client) AttachEndpoints(ctx context.Context, group Key, endpoints []Endpoint) error {
	defer c.knownEndpoints.invalidate(group)
	body := &compute.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: mapEach(endpoints, Endpoint.body)}
	call := c.api.NetworkEndpointGroups.AttachNetworkEndpoints(group.Project, group.Zone, group.Name, body)
	return write(ctx, c, "networkEndpointGroups.attachNetworkEndpoints", group.Scope, call)
}

// DetachEndpoints removes at most MaxEndpointsPerCall endpoints from a group. It lasts until their connections are drained.
func (c *Client) DetachEndpoints(ctx context.Context, group Key, endpoints []Endpoint) error {
	defer c.knownEndpoints.invalidate(group)
	body := &compute.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: mapEach(endpoints, Endpoint.body)}
	call := c.api.NetworkEndpointGroups.DetachNetworkEndpoints(group.Project, group.Zone, group.Name, body)
	return write(ctx, c, "networkEndpointGroups.detachNetworkEndpoints", group.Scope, call)
}

func (e Endpoint) body() *compute.NetworkEndpoint {
	if strings.Contains(e.IP, ":") {
		return &compute.NetworkEndpoint{Instance: e.VM.Name, Ipv6Address: e.IP}
	}
	return &compute.NetworkEndpoint{Instance: e.VM.Name, IpAddress: e.IP}
}
