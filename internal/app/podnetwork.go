package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/ipam"
)

const (
	rangeAllocator = "RangeAllocator"
	cloudAllocator = "CloudAllocator"
)

// podNetwork says who gives Nodes their pod ranges, and whether those get routes.
type podNetwork struct {
	clusterCIDRs, serviceCIDRs cidrs
	allocate, routes           bool
	allocator                  string
	mask, maskIPv4, maskIPv6   int
}

func (n *podNetwork) addFlags(fs *pflag.FlagSet) {
	fs.Var(&n.clusterCIDRs, "cluster-cidr", "The range of all Pods' IPs, or one for each family.")
	fs.Var(&n.serviceCIDRs, "service-cluster-ip-range",
		"The range of Services' IPs, or one for each family. No Node gets a part of it.")
	fs.BoolVar(&n.routes, "configure-cloud-routes", true, "Make a VPC route for each Node's pod range. Needs --cluster-cidr.")
	fs.BoolVar(&n.allocate, "allocate-node-cidrs", false, "Give each Node its pod range.")
	fs.StringVar(&n.allocator, "cidr-allocator-type", rangeAllocator,
		"RangeAllocator cuts ranges from --cluster-cidr; CloudAllocator takes each VM's alias range.")
	fs.IntVar(&n.mask, "node-cidr-mask-size", 0, "The prefix length of a Node's range, in a cluster of one family.")
	fs.IntVar(&n.maskIPv4, "node-cidr-mask-size-ipv4", 0, "The prefix length of a Node's IPv4 range; 24 if not set.")
	fs.IntVar(&n.maskIPv6, "node-cidr-mask-size-ipv6", 0, "The prefix length of a Node's IPv6 range; 64 if not set.")
}

func (n *podNetwork) uses(allocator string) bool {
	return n.allocate && strings.EqualFold(n.allocator, allocator)
}

func (n *podNetwork) makesRoutes() bool { return n.routes && len(n.clusterCIDRs) > 0 }

func (n *podNetwork) rangeOptions() ipam.RangeOptions {
	o := ipam.RangeOptions{ClusterCIDRs: n.clusterCIDRs, ServiceCIDRs: n.serviceCIDRs, MaskIPv4: n.maskIPv4, MaskIPv6: n.maskIPv6}
	if len(n.clusterCIDRs) == 1 && n.clusterCIDRs[0].Addr().Is6() {
		o.MaskIPv6 = cmp.Or(n.mask, n.maskIPv6)
	} else {
		o.MaskIPv4 = cmp.Or(n.mask, n.maskIPv4)
	}
	return o
}

// complete switches off allocation and routes if --controllers leaves them out, and validates the rest.
func (n *podNetwork) complete(selected selection, routesAskedFor bool) (errs []error) {
	n.allocate = n.allocate && selected.has(ipamController)
	n.routes = n.routes && selected.has(routeController)
	if n.routes && routesAskedFor && len(n.clusterCIDRs) == 0 {
		errs = append(errs,
			errors.New("--configure-cloud-routes needs --cluster-cidr, which says which routes are this cluster's"))
	}
	switch {
	case !n.allocate || n.uses(cloudAllocator):
	case !n.uses(rangeAllocator):
		errs = append(errs,
			fmt.Errorf("--cidr-allocator-type=%.40s is not supported: this build has RangeAllocator and CloudAllocator", n.allocator))
	case len(n.clusterCIDRs) == 0:
		errs = append(errs, errors.New("--allocate-node-cidrs needs --cluster-cidr to cut ranges from"))
	case n.mask != 0 && (len(n.clusterCIDRs) > 1 || n.maskIPv4 != 0 || n.maskIPv6 != 0):
		errs = append(errs,
			errors.New("--node-cidr-mask-size cannot go with two families, or with --node-cidr-mask-size-ipv4 or -ipv6"))
	default:
		errs = append(errs, n.rangeOptions().Validate())
	}
	return errs
}

// cidrs is a flag's value: one range, or one for each family.
type cidrs []netip.Prefix

func (c *cidrs) Type() string { return "cidrs" }

func (c *cidrs) String() string { return joinPrefixes(*c) }

func (c *cidrs) Set(value string) error {
	*c = nil
	for _, item := range splitList(value) {
		prefix, err := netip.ParsePrefix(item)
		if err != nil {
			return fmt.Errorf("%.100q is not a range such as 10.244.0.0/16", item)
		}
		*c = append(*c, prefix.Masked())
	}
	if all := *c; len(all) > 2 || (len(all) == 2 && all[0].Addr().Is4() == all[1].Addr().Is4()) {
		return errors.New("want one range, or one of each IP family")
	}
	return nil
}

func joinPrefixes(prefixes []netip.Prefix) string {
	var texts []string
	for _, prefix := range prefixes {
		texts = append(texts, prefix.String())
	}
	return strings.Join(texts, ",")
}
