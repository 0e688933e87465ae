package emulator

import (
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func TestANetworkIsBuiltAndDeletedInOrder(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		const network, subnet, inUse = "global/networks/own", "regions/" + region + "/subnetworks/own", "400 resourceInUseByAnotherResource"
		insertSubnet := func(name, cidr string) string {
			return w.finish(w.sdk.Subnetworks.Insert(proj, region, &compute.Subnetwork{Name: name, Network: network, IpCidrRange: cidr}).Do())
		}
		disks := []*compute.AttachedDisk{{Boot: true}}
		insertVM := func(nic compute.NetworkInterface) string {
			return w.finish(w.sdk.Instances.Insert(proj, zoneA, &compute.Instance{
				Name: "vm", MachineType: "zones/" + zoneA + "/machineTypes/e2-micro",
				Disks: disks, NetworkInterfaces: []*compute.NetworkInterface{&nic},
			}).Do())
		}
		equal(t, "a subnet before its network", insertSubnet("own", "10.1.0.0/24"), "404 notFound")
		equal(t, "the network", w.finish(w.sdk.Networks.Insert(proj, &compute.Network{Name: "own"}).Do()), "ok")
		equal(t, "a VM before its subnet", insertVM(compute.NetworkInterface{Subnetwork: subnet}), "404 notFound")
		equal(t, "the subnet", insertSubnet("own", "10.1.0.0/24"), "ok")
		equal(t, "one that overlaps it", insertSubnet("other", "10.1.0.0/16"), "400 invalid")
		equal(t, "IPv6 in an IPv4 subnet", insertVM(compute.NetworkInterface{Subnetwork: subnet, StackType: dualStack}), "400 invalid")
		equal(t, "the VM", insertVM(compute.NetworkInterface{Subnetwork: subnet}), "ok")
		equal(t, "its IP", w.Instances.Get(zoneA, "vm").NetworkInterfaces[0].NetworkIP, "10.1.0.2")

		equal(t, "deleting the subnet first", w.finish(w.sdk.Subnetworks.Delete(proj, region, "own").Do()), inUse)
		equal(t, "deleting the VM", w.finish(w.sdk.Instances.Delete(proj, zoneA, "vm").Do()), "ok")
		equal(t, "deleting the network first", w.finish(w.sdk.Networks.Delete(proj, "own").Do()), inUse)
		equal(t, "deleting the subnet", w.finish(w.sdk.Subnetworks.Delete(proj, region, "own").Do()), "ok")
		equal(t, "deleting the network", w.finish(w.sdk.Networks.Delete(proj, "own").Do()), "ok")
	})
}

func TestAManagedGroupNeedsItsTemplate(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		insertGroup := w.sdk.RegionInstanceGroupManagers.Insert(proj, region, &compute.InstanceGroupManager{
			Name: "pool", InstanceTemplate: "global/instanceTemplates/small",
		})
		equal(t, "a group before its template", w.finish(insertGroup.Do()), "404 notFound")
		template := &compute.InstanceTemplate{Name: "small", Properties: &compute.InstanceProperties{
			MachineType: "e2-micro", Disks: []*compute.AttachedDisk{{Boot: true}}, NetworkInterfaces: []*compute.NetworkInterface{{}},
		}}
		equal(t, "the template", w.finish(w.sdk.InstanceTemplates.Insert(proj, template).Do()), "ok")
		equal(t, "the group", w.finish(insertGroup.Do()), "ok")
		equal(t, "a VM by name, while it redistributes", w.createInstances(region, "pool", "vm"), "400 invalidUsage")
		equal(t, "a resize", w.finish(w.sdk.RegionInstanceGroupManagers.Resize(proj, region, "pool", 1).Do()), "ok")
		equal(t, "its VM's type", lastSegment(w.Instances.List("")[0].MachineType), "e2-micro")
		equal(t, "deleting the template", w.finish(w.sdk.InstanceTemplates.Delete(proj, "small").Do()), "400 resourceInUseByAnotherResource")
	})
}
