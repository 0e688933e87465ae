package gcecache

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// The lists in this file key their items by something other than a resource's name.

// listHostnames indexes VMs by their custom hostname and by its first
// label, since a kubelet may register with either.
func (c *Cache) listHostnames(ctx context.Context, zone gce.Scope, _ gce.Selector) (gce.Listing[[]gce.Key], error) {
	hostnames, err := c.client.ListHostnames(ctx, zone)
	vms := map[string][]gce.Key{}
	for vm, hostname := range hostnames.Items {
		vms[hostname] = append(vms[hostname], zone.Key(vm))
		if short, _, dotted := strings.Cut(hostname, "."); dotted {
			vms[short] = append(vms[short], zone.Key(vm))
		}
	}
	for _, keys := range vms {
		slices.SortFunc(keys, gce.Key.Compare)
	}
	return gce.Listing[[]gce.Key]{Items: vms, Calls: hostnames.Calls}, err
}

// listReservations indexes addresses by IP. Addresses in different networks can have the same IP.
func (c *Cache) listReservations(
	ctx context.Context, region gce.Scope, _ gce.Selector,
) (gce.Listing[[]*gce.Address], error) {
	listing, err := c.client.List(ctx, gce.KindAddress, region, gce.Everything())
	byIP := map[string][]*gce.Address{}
	for _, name := range slices.Sorted(maps.Keys(listing.Items)) {
		address := listing.Items[name].(*gce.Address)
		byIP[address.IP] = append(byIP[address.IP], address)
	}
	return gce.Listing[[]*gce.Address]{Items: byIP, Calls: listing.Calls}, err
}

// listGroupsByPrefix treats the selector's names as prefixes, and returns the groups that start with each.
func (c *Cache) listGroupsByPrefix(
	ctx context.Context, zone gce.Scope, selector gce.Selector,
) (gce.Listing[[]*gce.InstanceGroup], error) {
	listing, err := c.client.List(ctx, gce.KindInstanceGroup, zone, gce.Selector{Prefixes: selector.Names})
	groupsByPrefix := map[string][]*gce.InstanceGroup{}
	for _, name := range slices.Sorted(maps.Keys(listing.Items)) {
		for _, prefix := range selector.Names {
			if strings.HasPrefix(name, prefix) {
				groupsByPrefix[prefix] = append(groupsByPrefix[prefix], listing.Items[name].(*gce.InstanceGroup))
			}
		}
	}
	return gce.Listing[[]*gce.InstanceGroup]{Items: groupsByPrefix, Calls: listing.Calls}, err
}
