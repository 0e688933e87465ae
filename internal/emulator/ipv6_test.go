package emulator

import (
	"strings"
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func ipv6Rule(ip string) *compute.ForwardingRule {
	return &compute.ForwardingRule{
		Name: "r", IpVersion: ipv6Version, IPAddress: ip, Ports: []string{"80"},
		BackendService: inRegion + "backendServices/e", Subnetwork: inRegion + "subnetworks/sub",
	}
}

func TestAnExternalIPv6AddressOutlivesItsRuleOnlyIfPromoted(t *testing.T) {
	type rule = compute.ForwardingRule
	withEndpointGroup(t, Config{IPv6: external}, func(t *testing.T, w world) {
		equal(t, "no subnetwork", w.insertRule(with(ipv6Rule(""), func(r *rule) { r.Subnetwork = "" })), "400 required")
		equal(t, "the Standard tier", w.insertRule(with(ipv6Rule(""), func(r *rule) { r.NetworkTier = "STANDARD" })), refused)
		equal(t, "the wrong access type", w.insertRule(with(ipv6Rule(""), func(r *rule) {
			r.LoadBalancingScheme, r.BackendService = internal, inRegion+"backendServices/x"
		})), refused)
		equal(t, "an ephemeral IP", w.insertRule(ipv6Rule("")), "ok")
		block := w.ipOf("r")
		ip, isBlock := strings.CutSuffix(block, "/96")
		equal(t, block+" is a /96 without ::", isBlock && !strings.Contains(ip, "::"), true)

		promote := func(name string, change func(*compute.Address)) string {
			return w.reserve(with(&compute.Address{Name: name, Address: ip, PrefixLength: 96}, change))
		}
		equal(t, "with a version", promote("a", func(a *compute.Address) { a.IpVersion = ipv6Version }), refused)
		equal(t, "with a subnetwork", promote("a", func(a *compute.Address) { a.Subnetwork = inRegion + "subnetworks/sub" }), refused)
		equal(t, "the promotion", promote("a", func(*compute.Address) {}), "ok")
		equal(t, "a second one", promote("b", func(*compute.Address) {}), stale)
		equal(t, "the deletion", w.deleteRule("r"), "ok")
		equal(t, "a bare IP", w.insertRule(ipv6Rule(ip)), refused)
		equal(t, "the same /96", w.insertRule(ipv6Rule(block)), "ok")
		equal(t, "the release", w.release("a")+w.deleteRule("r"), "okok")
		equal(t, "a lost /96", w.insertRule(ipv6Rule(block)), refused)
	})
}

func (w world) enableIPv6() {
	check(w.t, w.Subnetworks.Put(&compute.Subnetwork{Name: "sub", Ipv6AccessType: external}))
}
