package gce

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/api/compute/v1"
)

const addressFields = "name,description,address,addressType,networkTier,subnetwork,purpose,status,users,ipVersion,labels"

// The network tiers of an external IP.
const (
	TierPremium  = "PREMIUM"
	TierStandard = "STANDARD"
)

// IPPool says where an IP comes from. An IP cannot move to another pool.
type IPPool struct {
	Internal bool
	// Tier is set for an external IP.
	Tier string
	// Subnet is set for an internal IP, except on a legacy network, and for an IPv6 one.
	// An external IPv6 address that was reserved from a live rule may lack it.
	Subnet Key
	IPv6   bool
}

func trimIPPool(scheme, tier, subnet, version, ip string) IPPool {
	pool := IPPool{Internal: scheme == "INTERNAL", IPv6: version == ipv6Version || strings.Contains(ip, ":")}
	if pool.Internal || pool.IPv6 {
		pool.Subnet = linkedKey(subnet)
	}
	if !pool.Internal {
		pool.Tier = cmp.Or(tier, TierPremium)
	}
	return pool
}

// poolFields gives a subnet by name alone, since a URL may give its project by number.
func (p IPPool) poolFields(ip string) []Field {
	return []Field{
		textField("ip", ip, ByReplacement),
		textField("tier", p.Tier, ByReplacement),
		textField("subnet", p.Subnet.Name, ByReplacement),
	}
}

func (p IPPool) scheme() string {
	if p.Internal {
		return "INTERNAL"
	}
	return "EXTERNAL"
}

// KindAddress is a reserved IP.
const KindAddress Kind = "addresses"

var _ = register(Descriptor{
	Kind: KindAddress, Level: LevelRegional, Noun: "addresses",
	ReadPermissions: []string{"compute.addresses.list"},
	WritePermissions: []string{
		"compute.addresses.create", "compute.addresses.delete", "compute.addresses.get",
		"compute.addresses.createInternal", "compute.addresses.deleteInternal", "compute.subnetworks.use",
	},
	list: asResources((*Client).listAddresses),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "addresses.delete", k.Scope, c.api.Addresses.Delete(k.Project, k.Region, k.Name))
	},
	simulateInsert: func(r *Rehearsal, resource Resource) Resource {
		return copyWith(resource.(*Address), func(a *Address) { a.IP = r.orPlaceholder(a.IP, a.IPv6) })
	},
})

// Address is a reserved regional IP.
type Address struct {
	Key
	Description string
	IPPool
	// IP may be left empty on insert, for GCE to choose.
	IP string
	// Shareable means that several forwarding rules may use the IP.
	Shareable bool
	// Reserving means that its insert is still running, so it does not hold the IP
	// yet and may never. It is read, never written, and so is Users.
	Reserving bool
	Users     []Ref
	Labels    Labels
}

// Ref implements Resource.
func (a *Address) Ref() Ref { return Ref{KindAddress, a.Key} }

// Describe implements Resource.
func (a *Address) Describe() string { return a.Description }

func (a *Address) fields() []Field {
	return append(a.poolFields(a.IP), textField("description", a.Description, NotCompared), a.Labels.field())
}

func (a *Address) references() []Ref { return nil }

func (c *Client) listAddresses(ctx context.Context, region Scope, selector Selector) (Listing[*Address], error) {
	newCall := func() *compute.AddressesListCall { return c.api.Addresses.List(region.Project, region.Region) }
	fetch := pages(newCall, addressFields, func(l *compute.AddressList) page[compute.Address] {
		return page[compute.Address]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	return list(ctx, c, "addresses.list", region, selector, fetch, trimAddress)
}

const sharedPurpose = "SHARED_LOADBALANCER_VIP"

func trimAddress(region Scope, address *compute.Address) *Address {
	pool := trimIPPool(address.AddressType, address.NetworkTier, address.Subnetwork, address.IpVersion, address.Address)
	return &Address{
		Key: region.Key(address.Name), Description: address.Description, IPPool: pool, IP: NormalIP(address.Address),
		Shareable: !pool.Internal || address.Purpose == sharedPurpose, Users: mapEach(address.Users, linkedRef),
		Reserving: address.Status == "RESERVING", Labels: address.Labels,
	}
}

func (a *Address) insert(ctx context.Context, c *Client) (Resource, error) {
	body := &compute.Address{
		Name: a.Name, Description: a.Description, Address: a.IP,
		AddressType: a.scheme(), NetworkTier: a.Tier, Subnetwork: a.Subnet.link("subnetworks"),
	}
	if a.Internal && a.Shareable {
		body.Purpose = sharedPurpose
	}
	if a.IPv6 {
		a.completeIPv6(body)
	}
	call := c.api.Addresses.Insert(a.Project, a.Region, body)
	if err := write(ctx, c, "addresses.insert", a.Scope, call); err != nil || a.IP != "" {
		return a, err
	}
	read := c.api.Addresses.Get(a.Project, a.Region, a.Name)
	return get(ctx, c, "addresses.get", a.Scope, read, addressFields, trimAddress)
}

// completeIPv6 sets the fields in which GCE tells a new address from a given IP. It refuses any other mixture.
func (a *Address) completeIPv6(body *compute.Address) {
	switch {
	case a.IP == "" && a.Internal:
		body.IpVersion = ipv6Version
	case a.IP == "":
		body.IpVersion, body.Ipv6EndpointType = ipv6Version, "NETLB"
	case a.Internal:
		body.PrefixLength = ipv6BlockBits
	default:
		body.PrefixLength, body.Subnetwork = ipv6BlockBits, ""
	}
}

// update can change only the labels.
func (a *Address) update(ctx context.Context, c *Client, before Resource) error {
	old := before.(*Address).Labels
	if !a.Labels.changes(old) {
		return errNoUpdate(a)
	}
	current, err := get(ctx, c, "addresses.get", a.Scope, c.api.Addresses.Get(a.Project, a.Region, a.Name), labelFields, untrimmed)
	if err != nil {
		return err
	}
	call := c.api.Addresses.SetLabels(a.Project, a.Region, a.Name, a.Labels.request(old, current.Labels, current.LabelFingerprint))
	return write(ctx, c, "addresses.setLabels", a.Scope, call)
}
