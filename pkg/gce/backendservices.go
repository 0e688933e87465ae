package gce

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
)

// AnyProtocol lets forwarding rules of different protocols use one backend service.
const AnyProtocol = "unspecified"

// The session affinities that a Service can ask for.
const (
	AffinityNone     = "NONE"
	AffinityClientIP = "CLIENT_IP"
)

// KindBackendService is the target of an internal load balancer.
const KindBackendService Kind = "backendServices"

var _ = register(Descriptor{
	Kind: KindBackendService, Level: LevelRegional, Noun: "backend-services",
	RefersTo:        []Kind{KindHealthCheck, KindInstanceGroup},
	ReadPermissions: []string{"compute.regionBackendServices.list"},
	WritePermissions: []string{
		"compute.regionBackendServices.create", "compute.regionBackendServices.delete",
		"compute.regionBackendServices.get", "compute.regionBackendServices.update",
		"compute.healthChecks.useReadOnly", "compute.instanceGroups.use",
	},
	list: asResources((*Client).listBackendServices),
	delete: func(ctx context.Context, c *Client, k Key) error {
		call := c.api.RegionBackendServices.Delete(k.Project, k.Region, k.Name)
		return write(ctx, c, "regionBackendServices.delete", k.Scope, call)
	},
})

// BackendService spreads an internal load balancer's traffic over instance groups.
type BackendService struct {
	Key
	Description string
	// Protocol is "tcp", "udp" or AnyProtocol.
	Protocol    string
	Affinity    string
	HealthCheck Ref
	// Groups are sorted.
	Groups []Key
}

// Ref implements Resource.
func (b *BackendService) Ref() Ref { return Ref{KindBackendService, b.Key} }

// Describe implements Resource.
func (b *BackendService) Describe() string { return b.Description }

func (b *BackendService) fields() []Field {
	return []Field{
		textField("description", b.Description, InPlace),
		textField("protocol", b.Protocol, InPlace),
		textField("affinity", b.Affinity, InPlace),
		refField("healthCheck", b.HealthCheck, InPlace),
		listField("groups", mapEach(b.Groups, zonalName), InPlace),
	}
}

func (b *BackendService) references() []Ref {
	return append(mapEach(b.Groups, func(group Key) Ref { return Ref{KindInstanceGroup, group} }), b.HealthCheck)
}

func (c *Client) listBackendServices(
	ctx context.Context, region Scope, selector Selector,
) (Listing[*BackendService], error) {
	newCall := func() *compute.RegionBackendServicesListCall {
		return c.api.RegionBackendServices.List(region.Project, region.Region)
	}
	fetch := pages(newCall, "name,description,protocol,sessionAffinity,healthChecks,backends/group",
		func(l *compute.BackendServiceList) page[compute.BackendService] {
			return page[compute.BackendService]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	return list(ctx, c, "regionBackendServices.list", region, selector, fetch, trimBackendService)
}

func trimBackendService(region Scope, service *compute.BackendService) *BackendService {
	return &BackendService{
		Key: region.Key(service.Name), Description: service.Description,
		Protocol: protocolName(service.Protocol), Affinity: cmp.Or(service.SessionAffinity, AffinityNone),
		HealthCheck: firstRef(service.HealthChecks),
		Groups:      distinct(mapEach(service.Backends, func(b *compute.Backend) Key { return linkedKey(b.Group) })),
	}
}

func (b *BackendService) insert(ctx context.Context, c *Client) (Resource, error) {
	body := b.body(nil)
	body.Name, body.LoadBalancingScheme = b.Name, "INTERNAL"
	call := c.api.RegionBackendServices.Insert(b.Project, b.Region, body)
	return b, write(ctx, c, "regionBackendServices.insert", b.Scope, call)
}

// update reads the backend service first, for two reasons. A patch needs the current fingerprint. It also replaces
// the whole list of backends, so we must send back the settings that others have put on each backend.
func (b *BackendService) update(ctx context.Context, c *Client, _ Resource) error {
	read := c.api.RegionBackendServices.Get(b.Project, b.Region, b.Name)
	current, err := get(ctx, c, "regionBackendServices.get", b.Scope, read, "fingerprint,backends", untrimmed)
	if err != nil {
		return err
	}
	patch := b.body(current.Backends)
	patch.Fingerprint, patch.ForceSendFields = current.Fingerprint, []string{"Backends", "Description"}
	call := c.api.RegionBackendServices.Patch(b.Project, b.Region, b.Name, patch)
	return write(ctx, c, "regionBackendServices.patch", b.Scope, call)
}

func (b *BackendService) body(existing []*compute.Backend) *compute.BackendService {
	return &compute.BackendService{
		Description: b.Description, Protocol: strings.ToUpper(b.Protocol), SessionAffinity: b.Affinity,
		HealthChecks: []string{b.HealthCheck.url()},
		Backends: mapEach(b.Groups, func(group Key) *compute.Backend {
			i := slices.IndexFunc(existing, func(backend *compute.Backend) bool { return linkedKey(backend.Group) == group })
			if i >= 0 {
				return existing[i]
			}
			return &compute.Backend{Group: group.link(string(KindInstanceGroup))}
		}),
	}
}
