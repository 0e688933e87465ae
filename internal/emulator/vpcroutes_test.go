package emulator

import (
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func vpcRoute(name, destination, vm string) *compute.Route {
	return &compute.Route{Name: name, DestRange: destination, Network: "global/networks/net", NextHopInstance: "zones/" + zoneA + "/instances/" + vm}
}

func TestARouteNeedsARangeAndAVMInItsNetwork(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		check(t, w.Networks.Put(&compute.Network{Name: "other"}))
		insert := func(r *compute.Route) string { return w.finish(w.sdk.Routes.Insert(proj, r).Do()) }
		equal(t, "IPv4", insert(vpcRoute("four", "100.64.0.0/24", "vm")), "ok")
		equal(t, "IPv6", insert(vpcRoute("six", "fd00::/64", "vm")), "ok")
		equal(t, "no VM", insert(vpcRoute("r", "100.64.1.0/24", "gone")), "404 notFound")
		equal(t, "host bits", insert(vpcRoute("r", "100.64.1.1/24", "vm")), "400 invalid")
		equal(t, "another network", insert(with(vpcRoute("r", "100.64.1.0/24", "vm"), func(r *compute.Route) { r.Network = "global/networks/other" })), "400 invalid")
		w.Routes.SetQuota(2)
		equal(t, "past the quota", insert(vpcRoute("r", "100.64.1.0/24", "vm")), "QUOTA_EXCEEDED")

		stored := must(w.sdk.Routes.Get(proj, "four").Do())
		equal(t, "next hop", stored.NextHopInstance, LinkPrefix+"projects/proj/zones/"+zoneA+"/instances/vm")
		equal(t, "priority", stored.Priority, 1000)
	})
}

func TestARouteCannotLieWithinASubnetwork(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		check(t, w.Subnetworks.Put(&compute.Subnetwork{Name: "pods", SecondaryIpRanges: []*compute.SubnetworkSecondaryRange{{IpCidrRange: "100.64.0.0/16"}}}))
		for destination, want := range map[string]string{"10.0.0.0/12": refused, "10.1.0.0/24": refused, "100.64.1.0/24": refused, "10.0.0.0/8": "ok"} {
			name := map[string]string{refused: "narrow", "ok": "broad"}[want]
			equal(t, destination, w.finish(w.sdk.Routes.Insert(proj, vpcRoute(name, destination, "vm")).Do()), want)
		}
	})
}

func routeByIP(name, destination, ip string) *compute.Route {
	return &compute.Route{Name: name, DestRange: destination, Network: "global/networks/net", NextHopIp: ip}
}

func (w world) insertRoute(r *compute.Route) string {
	return w.finish(w.sdk.Routes.Insert(w.cfg.NetworkProject, r).Do())
}

func (w world) routeWarningCodes(name string) (codes []string) {
	for _, warning := range must(w.sdk.Routes.Get(w.cfg.NetworkProject, name).Do()).Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

func TestANextHopIPMustLieInASubnetwork(t *testing.T) {
	inBubble(t, Config{NetworkProject: "host"}, func(t *testing.T, w world) {
		check(t, w.AddVMs(VM{Name: "vm", Zone: zoneA, InternalIP: "10.0.0.9"}))
		equal(t, "a VM's IP", w.insertRoute(routeByIP("held", "100.64.0.0/24", "10.0.0.9")), "ok")
		equal(t, "its warnings", w.routeWarningCodes("held"), nil)
		equal(t, "a free IP", w.insertRoute(routeByIP("free", "100.64.1.0/24", "10.0.0.77")), "ok")
		equal(t, "its warnings", w.routeWarningCodes("free"), []string{"NEXT_HOP_ADDRESS_NOT_ASSIGNED"})
		equal(t, "outside", w.insertRoute(routeByIP("r", "100.64.2.0/24", "192.168.0.1")), refused)
		equal(t, "another family", w.insertRoute(routeByIP("r", "fd00::/64", "10.0.0.9")), refused)
		both := with(vpcRoute("r", "100.64.2.0/24", "vm"), func(r *compute.Route) { r.NextHopIp = "10.0.0.9" })
		equal(t, "two next hops", w.insertRoute(both), refused)
	})
}

func TestANextHopInstanceMustBeInTheRoutesProject(t *testing.T) {
	inBubble(t, Config{NetworkProject: "host"}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		check(t, w.Instances.In("host").Put(VM{Name: "vm", Zone: zoneA}.Instance()))
		route := vpcRoute("r", "100.64.0.0/24", "vm")
		route.NextHopInstance = w.Instances.Get(zoneA, "vm").SelfLink
		equal(t, "a service project's VM", w.insertRoute(route), refused)
		equal(t, "the host project's VM", w.insertRoute(vpcRoute("r", "100.64.0.0/24", "vm")), "ok")
	})
}

func TestANextHopThatCannotForwardIsOnlyAWarning(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		check(t, w.AddVMs(VM{Name: "vm", Zone: zoneA, NoIPForward: true}))
		equal(t, "insert", w.insertRoute(vpcRoute("r", "100.64.0.0/24", "vm")), "ok")
		equal(t, "warnings", w.routeWarningCodes("r"), []string{"NEXT_HOP_CANNOT_IP_FORWARD"})
	})
}

func TestAnAutoModeNetworkKeepsRoutesOutOfItsWholeRange(t *testing.T) {
	for auto, want := range map[bool]string{false: "ok", true: refused} {
		inBubble(t, Config{AutoNetwork: auto}, func(t *testing.T, w world) {
			w.addVMs(zoneA, "vm")
			equal(t, "in 10.128.0.0/9", w.insertRoute(vpcRoute("in", "10.244.0.0/24", "vm")), want)
			equal(t, "below it", w.insertRoute(vpcRoute("below", "10.64.0.0/24", "vm")), "ok")
		})
	}
}

func TestRoutesWaitWhileAPeeringChanges(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		check(t, NewRemote(URL, w.Client()).SetPeeringInProgress(t.Context(), true))
		equal(t, "meanwhile", w.insertRoute(vpcRoute("r", "100.64.0.0/24", "vm")), "400 badRequest")
		equal(t, "another kind", w.finish(w.insertPool("p").Do()), "ok")
		w.SetPeeringInProgress(false)
		equal(t, "afterwards", w.insertRoute(vpcRoute("r", "100.64.0.0/24", "vm")), "ok")
	})
}
