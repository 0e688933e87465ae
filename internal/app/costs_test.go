package app

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

var quickGCE = emulator.Config{Latency: emulator.Latency{Base: 30 * time.Millisecond, Operation: time.Second}}

// serveMany starts on four Nodes and 50 external load balancers.
func (c *cluster) serveMany() (lbs []names.LB) {
	c.flags = "--configure-cloud-routes=false"
	c.addRangedNodes(4)
	for i := range 50 {
		lbs = append(lbs, c.addService(fmt.Sprint("web-", i), names.External))
	}
	c.start()
	c.expectServed("web-0", "web-49")
	return lbs
}

func TestABlipOfThrottlingStarvesNothingAfterwards(t *testing.T) {
	runCluster(t, quickGCE, func(c *cluster) {
		lbs := c.serveMany()
		join := func(i int) { c.addRangedNode(c.AddVMs(fmt.Sprint("pool-late", i), 1, "us-central1-a")[0], 10+i) }
		c.GCE.Inject(emulator.Fault{Location: "us-central1*", Throttle: true})
		join(0)
		c.Pass(3 * time.Second)
		c.GCE.ClearFaults()
		c.Must(c.GCE.ForwardingRules.Delete("", string(lbs[0])))
		for i := range 4 {
			join(1 + i)
			name := fmt.Sprint("new-", i)
			c.addService(name, names.External)
			c.Pass(10 * time.Second)
			c.expectServed(name)
			c.Pass(10 * time.Second)
		}
		expect(c, "the drift is repaired", c.GCE.ForwardingRules.Get("", string(lbs[0])) != nil, true)
	})
}

func TestARefreshDoesNotReadOtherClustersResources(t *testing.T) {
	runCluster(t, quickGCE, func(c *cluster) {
		c.serveMany()
		refresh := func() (items, reads int) {
			c.Pass(2 * testbed.Refresh)
			c.ResetCounts()
			c.Pass(testbed.Refresh)
			for _, call := range c.GCE.Calls() {
				items = max(items, call.Items)
			}
			return items, c.GCE.Counts().Of("firewalls.list", "") + c.GCE.Counts().Of("targetPools.list", "")
		}
		itemsAlone, _ := refresh()
		for i := range 300 {
			lb := names.Of(types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, i)).String()))
			c.Must(c.GCE.TargetPools.Put(&compute.TargetPool{Name: string(lb)}))
			c.Must(c.GCE.Firewalls.Put(&compute.Firewall{Name: lb.TrafficFirewall()}))
		}
		for i := range 3000 {
			c.Must(c.GCE.Firewalls.Put(&compute.Firewall{Name: fmt.Sprint("allow-", i)}))
		}
		items, reads := refresh()
		expect(c, "items in the longest page", items, itemsAlone)
		expect(c, fmt.Sprint(reads, " pages of rules and pools are those of two refreshes at most"), reads <= 8, true)
		c.ExpectNoWrites()
	})
}

func TestVolumesInProjectsThatRefuseUsHaveABoundedCostThatGoesWithThem(t *testing.T) {
	runCluster(t, quickGCE, func(c *cluster) {
		const count = 1500
		c.flags = "--configure-cloud-routes=false"
		c.addRangedNodes(1)
		c.start()
		volumes := c.Kube.CoreV1().PersistentVolumes()
		addVolume := func(name, project string) {
			pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
			handle := "projects/" + project + "/zones/UNSPECIFIED/disks/disk"
			pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "pd.csi.storage.gke.io", VolumeHandle: handle}
			_, err := volumes.Create(c.T.Context(), pv, metav1.CreateOptions{})
			c.Must(err)
			c.Pass(time.Millisecond)
		}
		goroutines := runtime.NumGoroutine()
		c.ResetCounts()
		c.GCE.Inject(emulator.Fault{Project: "other-*", Status: 403})
		for i := range count {
			addVolume(fmt.Sprint("pv-", i), fmt.Sprint("other-", i))
		}
		c.Must(c.GCE.Disks.Put(&compute.Disk{Name: "disk", Zone: "us-central1-a"}))
		addVolume("own", "proj")
		c.Pass(time.Minute)
		own, err := volumes.Get(c.T.Context(), "own", metav1.GetOptions{})
		c.Must(err)
		expect(c, "a volume of our own project is placed", own.Spec.NodeAffinity != nil, true)
		expect(c, fmt.Sprint(c.GCE.Counts().Reads, " reads are within the allowance"), c.GCE.Counts().Reads < 80, true)
		expect(c, "volumes with a Warning", len(c.Events("DiskLookupDelayed")) >= count, true)
		expect(c, "series of those projects", c.metric("gce_reconciler_cache_entries", "other-0"), 0)

		for i := range count {
			c.Must(volumes.Delete(c.T.Context(), fmt.Sprint("pv-", i), metav1.DeleteOptions{}))
			c.Pass(0)
		}
		c.Pass(2 * testbed.Refresh)
		expect(c, fmt.Sprint(runtime.NumGoroutine()-goroutines, " further goroutines are few"), runtime.NumGoroutine() < goroutines+100, true)
	})
}
