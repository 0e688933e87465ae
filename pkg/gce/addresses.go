package gce

import (
	"cmp"
	"context"

	"google.golang.org/api/compute/v1"
)

const addressFields = "name,description,address,addressType,networkTier,subnetwork,purpose,status,users"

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
	// Subnet is set for an internal IP, except on a legacy network.
	Subnet Key
}

func trimIPPool(scheme, tier, subnet string) IPPool {
	if scheme == "INTERNAL" {
		return IPPool{Internal: true, Subnet: linkedKey(subnet)}
	}
	return IPPool{Tier: cmp.Or(tier, TierPremium)}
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
		return copyWith(resource.(*Address), func(a *Address) { a.IP = r.orPlaceholder(a.IP) })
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
}

// Ref implements Resource.
func (a *Address) Ref() Ref { return Ref{KindAddress, a.Key} }

// Describe implements Resource.
func (a *Address) Describe() string { return a.Description }

func (a *Address) fields() []Field {
	return append(a.poolFields(a.IP), textField("description", a.Description, NotCompared))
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
	pool := trimIPPool(address.AddressType, address.NetworkTier, address.Subnetwork)
	return &Address{
		Key: region.Key(address.Name), Description: address.Description, IPPool: pool, IP: address.Address,
		Shareable: !pool.Internal || address.Purpose == sharedPurpose, Users: mapEach(address.Users, linkedRef),
		Reserving: address.Status == "RESERVING",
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
	call := c.api.Addresses.Insert(a.Project, a.Region, body)
	if err := write(ctx, c, "addresses.insert", a.Scope, call); err != nil || a.IP != "" {
		return a, err
	}
	read := c.api.Addresses.Get(a.Project, a.Region, a.Name)
	return get(ctx, c, "addresses.get", a.Scope, read, addressFields, trimAddress)
}

func (a *Address) update(context.Context, *Client, Resource) error { return errNoUpdate(a) }
