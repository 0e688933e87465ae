package app

import (
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// kopsFlags are what kOps passes whatever the network plugin is.
const kopsFlags = `--allocate-node-cidrs=true --cidr-allocator-type=CloudAllocator --cluster-cidr=100.96.0.0/11
	--cluster-name=shop-k8s-local`

func TestTheCloudAllocatorLeavesRangesThatOthersGaveOutToTheirRoutes(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.flags = kopsFlags
		c.addRangedNodes(3)
		c.start()
		c.expectRoutes(3)
		c.expectNetworkAvailable(3)
		c.expectNoWarnings()

		c.ResetCounts()
		c.restart()
		c.ExpectNoWrites()
	})
}

func TestAnAliasRangeNeedsNoRoute(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.flags = kopsFlags
		vm := c.AddVMs("pool", 1)[0]
		instance := c.GCE.Instances.Get(vm.Zone, vm.Name)
		instance.NetworkInterfaces[0].AliasIpRanges = []*compute.AliasIpRange{{IpCidrRange: "100.96.7.0/24"}}
		c.Must(c.GCE.Instances.Put(instance))
		c.AddSettledNodes(vm)
		c.start()
		c.expectRoutes(0)
		c.expectNetworkAvailable(1)
		c.expectNoWarnings()

		// The allocator alone keeps the condition, so a rival is warned of once.
		for range 20 {
			c.EditNode(vm.Name, func(node *corev1.Node) {
				for i, condition := range node.Status.Conditions {
					if condition.Type == corev1.NodeNetworkUnavailable {
						node.Status.Conditions[i].Status = corev1.ConditionTrue
					}
				}
			})
			c.Pass(time.Second)
		}
		c.ExpectEvent(vm.Name, "ConflictingWriter")
	})
}
