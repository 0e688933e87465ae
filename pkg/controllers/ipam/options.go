package ipam

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
)

// RangeOptions say where a RangeAllocator cuts, and how much.
type RangeOptions struct {
	// ClusterCIDRs holds one range, or one of each family. A Node's ranges have the same order.
	ClusterCIDRs []netip.Prefix
	// ServiceCIDRs are left out.
	ServiceCIDRs []netip.Prefix
	// MaskIPv4 and MaskIPv6 are the prefix lengths of a Node's ranges. Zero means 24 and 64.
	MaskIPv4, MaskIPv6 int
}

// Validate says which flag to change if no Node could get a range.
func (o RangeOptions) Validate() error {
	all := o.ClusterCIDRs
	if len(all) == 0 || len(all) > 2 || (len(all) == 2 && all[0].Addr().Is4() == all[1].Addr().Is4()) {
		return errors.New("--cluster-cidr needs one range, or one of each IP family")
	}
	var errs []error
	for _, cluster := range all {
		errs = append(errs, o.validateFamily(cluster))
	}
	return errors.Join(errs...)
}

func (o RangeOptions) validateFamily(cluster netip.Prefix) error {
	mask, flag := o.mask(cluster)
	switch longest := cluster.Addr().BitLen(); {
	case !cluster.IsValid() || cluster.Addr().Is4In6():
		return fmt.Errorf("--cluster-cidr=%s is neither an IPv4 nor an IPv6 range", cluster)
	case mask < cluster.Bits() || mask > longest:
		return fmt.Errorf("--cluster-cidr=%s cannot be cut into /%d ranges: %s (or --node-cidr-mask-size) must be from %d to %d",
			cluster, mask, flag, cluster.Bits(), longest)
	}
	if _, found := newPool(cluster, mask).peek(o.serviceClaims()); !found {
		return fmt.Errorf("--service-cluster-ip-range leaves no /%d free in --cluster-cidr=%s", mask, cluster)
	}
	return nil
}

func (o RangeOptions) mask(cluster netip.Prefix) (bits int, flag string) {
	if cluster.Addr().Is4() {
		return cmp.Or(o.MaskIPv4, 24), "--node-cidr-mask-size-ipv4"
	}
	return cmp.Or(o.MaskIPv6, 64), "--node-cidr-mask-size-ipv6"
}

func (o RangeOptions) serviceClaims() (taken claims) {
	for _, services := range o.ServiceCIDRs {
		taken.add(claim{services.Masked(), nodeRef{}})
	}
	return taken
}

// CloudOptions say which ranges a CloudAllocator copies.
type CloudOptions struct {
	// ServiceCIDRs give the families and their order. None means IPv4.
	ServiceCIDRs []netip.Prefix
	// Routes says that the routes controller runs, so a range that is not the VM's own works too.
	Routes bool
}
