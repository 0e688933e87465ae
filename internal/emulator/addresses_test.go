package emulator

import (
	"strconv"
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func TestAnEphemeralIPIsLostWithItsRule(t *testing.T) {
	withBackends(t, Config{}, func(t *testing.T, w world) {
		equal(t, "insert", w.insertRule(externalRule("r", "", "80")), "ok")
		ip := w.ipOf("r")
		equal(t, "share it unreserved", w.insertRule(externalRule("s", ip, "81")), refused)
		equal(t, "delete", w.deleteRule("r"), "ok")
		equal(t, "ask for it", w.insertRule(externalRule("r", ip, "80")), refused)
		equal(t, "reserve it", w.reserve(&compute.Address{Name: "a", Address: ip}), refused)
		equal(t, "insert again", w.insertRule(externalRule("r", "", "80")), "ok")
		if w.ipOf("r") == ip {
			t.Errorf("%s came back", ip)
		}
	})
}

func TestPromotionKeepsAnIPAcrossRecreation(t *testing.T) {
	withBackends(t, Config{}, func(t *testing.T, w world) {
		equal(t, "insert", w.insertRule(externalRule("r", "", "80")), "ok")
		ip := w.ipOf("r")
		state := func() []string { a := w.Addresses.Get("", "a"); return append(a.Users, a.Status) }
		equal(t, "another tier", w.reserve(&compute.Address{Name: "a", Address: ip, NetworkTier: "STANDARD"}), refused)
		equal(t, "promote", w.reserve(&compute.Address{Name: "a", Address: ip}), "ok")
		equal(t, "held", state(), []string{regionLink + "forwardingRules/r", "IN_USE"})
		equal(t, "name clash", w.reserve(&compute.Address{Name: "a", Address: ip}), "409 alreadyExists")
		equal(t, "IP clash", w.reserve(&compute.Address{Name: "b", Address: ip}), refused)
		equal(t, "delete", w.deleteRule("r"), "ok")
		equal(t, "idle", state(), []string{"RESERVED"})
		equal(t, "a rule of another tier", w.insertRule(with(externalRule("r", ip, "81"), func(r *compute.ForwardingRule) { r.NetworkTier = "STANDARD" })), refused)
		equal(t, "recreate by the address's URL", w.insertRule(externalRule("r", inRegion+"addresses/a", "81")), "ok")
		equal(t, "demote", w.release("a"), "ok")
		equal(t, "IP", w.ipOf("r"), ip)
	})
}

func TestRulesShareAReservedIPWithoutOverlap(t *testing.T) {
	withBackends(t, Config{}, func(t *testing.T, w world) {
		equal(t, "reserve", w.reserve(&compute.Address{Name: "a"}), "ok")
		equal(t, "first", w.insertRule(externalRule("r", "a", "80-90")), "ok")
		equal(t, "overlap", w.insertRule(externalRule("s", "a", "90-91")), refused)
		equal(t, "UDP", w.insertRule(with(externalRule("s", "a", "80"), func(r *compute.ForwardingRule) { r.IPProtocol = "UDP" })), "ok")
		equal(t, "other ports", w.insertRule(externalRule("t", "a", "91")), "ok")
		equal(t, "internal", w.insertRule(internalRule("u", "a", "22")), refused)
		equal(t, "demote a shared IP", w.release("a"), stillUsed)
	})
}

func TestInternalIPsComeFromTheSubnetwork(t *testing.T) {
	withBackends(t, Config{}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		equal(t, "a VM's", w.insertRule(internalRule("r", firstNIC(w.Instances.Get(zoneA, "vm")).NetworkIP, "80")), ipTaken)
		equal(t, "outside", w.insertRule(internalRule("r", "10.16.0.5", "80")), refused)
		equal(t, "the gateway", w.reserve(internalAddress("10.0.0.1", "")), refused)
		equal(t, "a free one", w.insertRule(internalRule("r", "10.1.2.3", "80")), "ok")
		equal(t, "a rule's", w.insertRule(internalRule("s", "10.1.2.3", "81")), ipTaken)

		check(t, w.Subnetworks.Put(&compute.Subnetwork{Name: "tiny", IpCidrRange: "172.16.0.0/29"}))
		insert := func(name string) string {
			return w.insertRule(with(internalRule(name, "", "80"), func(r *compute.ForwardingRule) { r.Subnetwork = inRegion + "subnetworks/tiny" }))
		}
		equal(t, "fill", []string{insert("a"), insert("b"), insert("c"), insert("d"), insert("e")}, []string{"ok", "ok", "ok", "ok", "400 ipSpaceExhausted"})
		equal(t, "make room", []string{w.deleteRule("b"), insert("e")}, []string{"ok", "ok"})
		equal(t, "the freed IP", w.ipOf("e"), "172.16.0.3")
	})
}

func TestTenInternalRulesShareAnIPOfTheRightPurpose(t *testing.T) {
	withBackends(t, Config{}, func(t *testing.T, w world) {
		const ip = "10.1.2.3"
		equal(t, "reserve", w.reserve(internalAddress(ip, "")), "ok")
		equal(t, "reserve twice", w.reserve(with(internalAddress(ip, ""), func(a *compute.Address) { a.Name = "b" })), ipTaken)
		equal(t, "first", w.insertRule(internalRule("r1", ip, "1")), "ok")
		equal(t, "second", w.insertRule(internalRule("r2", ip, "2")), ipTaken)
		equal(t, "demote", w.release("a"), "ok")
		equal(t, "promote the live IP to a shared one", w.reserve(internalAddress(ip, sharedVIP)), ipTaken)
		equal(t, "promote it with no purpose", []string{w.reserve(internalAddress(ip, "")), w.release("a")}, []string{"ok", "ok"})
		equal(t, "reserve it once it is free", []string{w.deleteRule("r1"), w.reserve(internalAddress(ip, sharedVIP))}, []string{"ok", "ok"})
		equal(t, "first again", w.insertRule(internalRule("r1", ip, "1")), "ok")
		equal(t, "all ports", w.insertRule(with(internalRule("all", ip), func(r *compute.ForwardingRule) { r.AllPorts = true })), refused)
		for port := 2; port <= 10; port++ {
			equal(t, "share", w.insertRule(internalRule("r"+strconv.Itoa(port), ip, strconv.Itoa(port))), "ok")
		}
		equal(t, "eleventh", w.insertRule(internalRule("r11", ip, "11")), "400 limitExceeded")
	})
}

func TestALegacyNetworkHasRulesButNoSubnetworks(t *testing.T) {
	withBackends(t, Config{LegacyNetwork: true}, func(t *testing.T, w world) {
		w.addVMs(zoneA, "vm")
		equal(t, "a VM's subnetwork", firstNIC(w.Instances.Get(zoneA, "vm")).Subnetwork, "")
		equal(t, "range", must(w.sdk.Networks.Get(proj, "net").Do()).IPv4Range, "10.0.0.0/12")
		equal(t, "reserve", w.reserve(internalAddress("", "")), missing)
		equal(t, "insert", w.insertRule(with(internalRule("r", "", "80"), func(r *compute.ForwardingRule) { r.Network, r.Subnetwork = "global/networks/net", "" })), "ok")
		equal(t, "IP", w.ipOf("r"), "10.0.0.3")
	})
}
