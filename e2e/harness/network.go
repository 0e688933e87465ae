package harness

import (
	"context"

	compute "google.golang.org/api/compute/v1"
)

// Network is the VPC network of a scenario. The zero value is the emulator's own, with one large subnet.
type Network struct {
	Name string
	// Auto makes it an auto-mode network, such as a project's "default". Its subnet has the network's name.
	Auto bool
	// Subnets are those of the region. An auto-mode network needs none.
	Subnets []Subnet
}

// Subnet is a subnetwork of the region.
type Subnet struct {
	Name, Range string
	// Secondary holds the ranges from which alias ranges are cut, by name.
	Secondary map[string]string
	// IPv6 is the subnet's external /64, if it is a dual-stack one.
	IPv6 string
}

func (n Network) emulatorArgs() (args []string) {
	if n.Name != "" {
		args = append(args, "--network="+n.Name)
	}
	if n.Auto {
		args = append(args, "--auto-network")
	}
	if len(n.Subnets) > 0 {
		args = append(args, "--subnetwork="+n.Subnets[0].Name)
	}
	return args
}

func (e *Env) createSubnets(ctx context.Context) error {
	for _, s := range e.options.Network.Subnets {
		subnet := &compute.Subnetwork{Name: s.Name, IpCidrRange: s.Range}
		for name, cidr := range s.Secondary {
			secondary := &compute.SubnetworkSecondaryRange{RangeName: name, IpCidrRange: cidr}
			subnet.SecondaryIpRanges = append(subnet.SecondaryIpRanges, secondary)
		}
		if s.IPv6 != "" {
			subnet.StackType, subnet.Ipv6AccessType, subnet.ExternalIpv6Prefix = "IPV4_IPV6", "EXTERNAL", s.IPv6
		}
		if err := e.GCE.Subnetworks.Put(ctx, subnet); err != nil {
			return err
		}
	}
	return nil
}
