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

// KindBackendService is the target of every load balancer that has no target pool.
const KindBackendService Kind = "backendServices"

var _ = register(Descriptor{
	Kind: KindBackendService, Level: LevelRegional, Noun: "backend-services",
	RefersTo:        []Kind{KindHealthCheck, KindRegionalHealthCheck, KindInstanceGroup, KindEndpointGroup},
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
	afterUpdate: func(current, changed Resource) Resource {
		return copyWith(changed.(*BackendService), func(b *BackendService) {
			if old, known := current.(*BackendService); known {
				b.Balancing = cmp.Or(b.Balancing, old.Balancing)
			}
		})
	},
})

// BackendService spreads a load balancer's traffic over instance groups or endpoint groups.
type BackendService struct {
	Key
	Description string
	// Protocol is "tcp", "udp" or AnyProtocol.
	Protocol    string
	Affinity    string
	HealthCheck Ref
	// Groups and EndpointGroups are sorted. GCE does not let a backend service have both.
	Groups, EndpointGroups []Key
	External               bool
	// Balancing is nil in a write that leaves those settings as they are, and in a read where all have their defaults.
	Balancing *Balancing
}

// Backends returns the groups of either kind.
func (b *BackendService) Backends() []Ref {
	return append(mapEach(b.Groups, func(group Key) Ref { return Ref{KindInstanceGroup, group} }),
		mapEach(b.EndpointGroups, func(group Key) Ref { return Ref{KindEndpointGroup, group} })...)
}

// Ref implements Resource.
func (b *BackendService) Ref() Ref { return Ref{KindBackendService, b.Key} }

// Describe implements Resource.
func (b *BackendService) Describe() string { return b.Description }

func (b *BackendService) fields() []Field {
	return append([]Field{
		textField("description", b.Description, InPlace),
		textField("protocol", b.Protocol, InPlace),
		textField("affinity", b.Affinity, InPlace),
		refField("healthCheck", b.HealthCheck, InPlace),
		listField("groups", mapEach(slices.Concat(b.Groups, b.EndpointGroups), zonalName), InPlace),
		boolField("external", b.External, ByReplacement),
	}, b.Balancing.fields()...)
}

func (b *BackendService) references() []Ref {
	return append(b.Backends(), b.HealthCheck)
}

func (c *Client) listBackendServices(
	ctx context.Context, region Scope, selector Selector,
) (Listing[*BackendService], error) {
	newCall := func() *compute.RegionBackendServicesListCall {
		return c.api.RegionBackendServices.List(region.Project, region.Region)
	}
	fetch := pages(newCall, "name,description,protocol,sessionAffinity,healthChecks,backends/group,loadBalancingScheme,"+balancingFields,
		func(l *compute.BackendServiceList) page[compute.BackendService] {
			return page[compute.BackendService]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	return list(ctx, c, "regionBackendServices.list", region, selector, fetch, trimBackendService)
}

func trimBackendService(region Scope, service *compute.BackendService) *BackendService {
	trimmed := &BackendService{
		Key: region.Key(service.Name), Description: service.Description,
		Protocol: protocolName(service.Protocol), Affinity: cmp.Or(service.SessionAffinity, AffinityNone),
		HealthCheck: firstRef(service.HealthChecks), External: service.LoadBalancingScheme == "EXTERNAL",
		Balancing: trimBalancing(service),
	}
	for _, backend := range service.Backends {
		if group := linkedRef(backend.Group); group.Kind == KindEndpointGroup {
			trimmed.EndpointGroups = append(trimmed.EndpointGroups, group.Key)
		} else {
			trimmed.Groups = append(trimmed.Groups, group.Key)
		}
	}
	trimmed.Groups, trimmed.EndpointGroups = distinct(trimmed.Groups), distinct(trimmed.EndpointGroups)
	return trimmed
}

func (b *BackendService) insert(ctx context.Context, c *Client) (Resource, error) {
	body := b.body(nil)
	body.Name, body.LoadBalancingScheme = b.Name, IPPool{Internal: !b.External}.scheme()
	b.Balancing.write(body, nil, b.External)
	call := c.api.RegionBackendServices.Insert(b.Project, b.Region, body)
	return b, write(ctx, c, "regionBackendServices.insert", b.Scope, call)
}

// update reads the backend service first, for two reasons. A patch needs the current fingerprint. It also replaces
// the whole list of backends, so we must send back the settings that others have put on each backend.
func (b *BackendService) update(ctx context.Context, c *Client, old Resource) error {
	read := c.api.RegionBackendServices.Get(b.Project, b.Region, b.Name)
	current, err := get(ctx, c, "regionBackendServices.get", b.Scope, read, "fingerprint,backends", untrimmed)
	if err != nil {
		return err
	}
	patch := b.body(current.Backends)
	patch.Fingerprint, patch.ForceSendFields = current.Fingerprint, []string{"Backends", "Description"}
	b.Balancing.write(patch, old.(*BackendService).Balancing, b.External)
	call := c.api.RegionBackendServices.Patch(b.Project, b.Region, b.Name, patch)
	return write(ctx, c, "regionBackendServices.patch", b.Scope, call)
}

func (b *BackendService) body(existing []*compute.Backend) *compute.BackendService {
	return &compute.BackendService{
		Description: b.Description, Protocol: strings.ToUpper(b.Protocol), SessionAffinity: b.Affinity,
		HealthChecks: []string{b.HealthCheck.url()},
		Backends: mapEach(b.Backends(), func(group Ref) *compute.Backend {
			i := slices.IndexFunc(existing, func(backend *compute.Backend) bool { return linkedRef(backend.Group) == group })
			if i >= 0 {
				return existing[i]
			}
			return &compute.Backend{Group: group.url(), BalancingMode: "CONNECTION"}
		}),
	}
}
