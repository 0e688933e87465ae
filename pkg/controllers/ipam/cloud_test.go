package ipam_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/ipam"
)

const (
	zone = "us-central1-a"
	// prompt is ample for a few batches of look-ups, and far less than a refresh.
	prompt = 4 * time.Second
)

func (w world) startCloud(services string) (stop func()) {
	defer w.Pass(prompt)
	return w.Start(func(env controllers.Env) []testbed.Controller {
		return []testbed.Controller{ipam.NewCloudAllocator(env, ipam.CloudOptions{ServiceCIDRs: prefixes(services)})}
	})
}

func nic(name, ipv6, aliases string) *compute.NetworkInterface {
	built := &compute.NetworkInterface{Name: name, Ipv6Address: ipv6}
	for _, alias := range strings.Fields(aliases) {
		built.AliasIpRanges = append(built.AliasIpRanges, &compute.AliasIpRange{IpCidrRange: alias})
	}
	return built
}

func (w world) putVM(name string, nics ...*compute.NetworkInterface) emulator.VM {
	vm := emulator.VM{Name: name, Zone: zone, Small: true}
	instance := vm.Instance()
	instance.NetworkInterfaces = nics
	w.Must(w.GCE.Instances.Put(instance))
	return vm
}

func (w world) replaceVM(name, aliases string) emulator.VM {
	w.Must(w.GCE.Instances.Delete(zone, name))
	return w.putVM(name, nic("nic0", "", aliases))
}

// expectUnavailable checks the Node "a".
func (w world) expectUnavailable(want corev1.ConditionStatus) {
	w.T.Helper()
	var got corev1.ConditionStatus
	for _, condition := range w.Node("a").Status.Conditions {
		if condition.Type == corev1.NodeNetworkUnavailable {
			got = condition.Status
		}
	}
	expect(w, "NetworkUnavailable", got, want)
}

func TestFamiliesFollowTheServiceRanges(t *testing.T) {
	for services, want := range map[string]string{
		"":                        "10.4.0.0/24",
		"fd00::/108":              "fd20::1:0:0/112",
		"10.96.0.0/12 fd00::/108": "10.4.0.0/24 fd20::1:0:0/112",
		"fd00::/108 10.96.0.0/12": "fd20::1:0:0/112 10.4.0.0/24",
	} {
		run(t, func(w world) {
			w.AddSettledNodes(w.putVM("a", nic("nic1", "", "10.8.0.0/24"), nic("nic0", "fd20::1:0:0", "10.4.0.0/24 10.5.0.0/24")))
			w.startCloud(services)
			w.expectRanges("a", want)
			w.expectUnavailable(corev1.ConditionFalse)
		})
	}
}

func TestAliasRangesCostOneListAndARestartNoWrite(t *testing.T) {
	run(t, func(w world) {
		for i := range 200 {
			w.AddSettledNodes(w.putVM(fmt.Sprint("node-", i), nic("nic0", "", fmt.Sprintf("10.4.%d.0/24", i))))
		}
		stop := w.startCloud("")
		expect(w, "Nodes with a range", w.ranged(), 200)
		expect(w, "writes", len(w.KubeWrites()), 400)
		if counts := w.GCE.Counts(); counts.Reads > 3 {
			t.Errorf("reads: %v, want at most 3", counts.ByMethod)
		}
		stop()
		w.ResetCounts()
		w.startCloud("")
		w.Pass(testbed.Refresh)
		w.ExpectNoWrites()
	})
}

func TestAVMThatLacksARangeIsAwaited(t *testing.T) {
	for lacking, before := range map[string]*compute.NetworkInterface{
		"no alias IP range": nic("nic0", "fd20::", ""),
		"no IPv6 address":   nic("nic0", "", "10.4.0.0/24"),
	} {
		run(t, func(w world) {
			w.AddSettledNodes(w.putVM("a", before))
			w.startCloud("10.96.0.0/12 fd00::/108")
			w.Pass(2 * testbed.Refresh)
			w.ExpectEvent("a", "CIDRNotAvailable", lacking)
			w.expectRanges("a", "")
			w.expectUnavailable("")
			w.putVM("a", nic("nic0", "fd20::", "10.4.0.0/24"))
			w.Pass(testbed.Refresh)
			w.expectRanges("a", "10.4.0.0/24 fd20::/112")
			w.expectUnavailable(corev1.ConditionFalse)
		})
	}
}

func TestAReplacedVMWithAnotherRangeIsReportedAndItsNodeStaysSchedulable(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.putVM("a", nic("nic0", "", "10.4.0.0/24")))
		w.startCloud("")
		w.replaceVM("a", "10.4.1.0/24")
		w.Pass(2 * testbed.Refresh)
		w.ExpectEvent("a", "CIDRMismatch", "10.4.0.0/24", "10.4.1.0/24", "delete the Node")
		w.expectRanges("a", "10.4.0.0/24")
		w.expectUnavailable(corev1.ConditionFalse)
	})
}

func TestASuccessorDoesNotGetTheRangeOfTheVMBefore(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.Refresh = time.Hour
		w.AddSettledNodes(w.putVM("a", nic("nic0", "", "10.4.0.0/24")), w.putVM("b", nic("nic0", "", "10.4.9.0/24")))
		w.startCloud("")
		w.leave("a")
		w.AddSettledNodes(w.replaceVM("a", "10.4.1.0/24"))
		w.Pass(prompt)
		w.expectRanges("a", "10.4.1.0/24")
	})
}

func TestAStoppedOrMissingVMChangesNothing(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.putVM("stopped", nic("nic0", "fd20::", "")), w.putVM("gone", nic("nic0", "fd21::", "")))
		w.startCloud("fd00::/108")
		w.ResetCounts()
		w.putVM("stopped", nic("nic0", "", ""))
		w.Must(w.GCE.SetStatus(zone, "stopped", "TERMINATED"))
		w.Must(w.GCE.Instances.Delete(zone, "gone"))
		w.Pass(2 * testbed.Refresh)
		w.ExpectNoWrites()
	})
}

func TestOthersNodesCauseNoCall(t *testing.T) {
	run(t, func(w world) {
		w.join("aws", onAWS)
		w.join("no-provider-id")
		w.join("opted-out", optedOut, func(node *corev1.Node) { node.Spec.ProviderID = "gce://proj/" + zone + "/opted-out" })
		w.startCloud("")
		w.ExpectNoWrites()
		expect(w, "reads", w.GCE.Counts().Reads, 0)
	})
}
