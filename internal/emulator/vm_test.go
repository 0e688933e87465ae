package emulator

import (
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func TestAVMHasWhatItsDescriptionSays(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		check(t, w.Subnetworks.Put(&compute.Subnetwork{Name: "nodes", IpCidrRange: "172.16.0.0/24"}))
		check(t, w.AddVMs(VM{
			Name: "vm", Zone: zoneA, Hostname: "vm.example.internal", Subnetwork: "nodes",
			Labels: map[string]string{"team": "a"}, Metadata: map[string]string{"cluster-name": "c"},
			NoIPForward: true, NoExternalIP: true,
		}))
		vm := must(w.sdk.Instances.Get(proj, zoneA, "vm").Do())
		equal(t, "hostname", vm.Hostname, "vm.example.internal")
		equal(t, "labels", vm.Labels, map[string]string{"team": "a"})
		equal(t, "the last metadata item", vm.Metadata.Items[len(vm.Metadata.Items)-1].Key, "cluster-name")
		equal(t, "canIpForward", vm.CanIpForward, false)
		equal(t, "IPs", ipsOf(vm), []string{"172.16.0.2"})
	})
}

func TestAliasRangesComeFromTheSecondaryRange(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		pods := []*compute.SubnetworkSecondaryRange{{RangeName: "pods", IpCidrRange: "100.64.0.0/23"}}
		check(t, w.Subnetworks.Put(&compute.Subnetwork{Name: "sub", SecondaryIpRanges: pods}))
		var got []string
		for i, name := range numbered(4) {
			cidr := []string{"/25", "/24", "/24", "100.65.0.0/24"}[i]
			check(t, w.AddVMs(VM{Name: name, Zone: zoneA, AliasRanges: []AliasRange{{CIDR: cidr, RangeName: "pods"}}}))
			for _, alias := range firstNIC(w.Instances.Get(zoneA, name)).AliasIpRanges {
				got = append(got, alias.IpCidrRange)
			}
		}
		equal(t, "ranges, of which the third did not fit", got, []string{"100.64.0.0/25", "100.64.1.0/24", "100.65.0.0/24"})
	})
}
