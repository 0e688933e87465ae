package emulator

import (
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func TestAPolicyRefusesNewRulesOfOneType(t *testing.T) {
	for inOperation, want := range map[bool]string{false: "412 conditionNotMet", true: "CONDITION_NOT_MET"} {
		withBackends(t, Config{}, func(t *testing.T, w world) {
			equal(t, "before the policy", w.insertRule(externalRule("old", "", "80")), "ok")
			policy := Policy{NoExternalRules: true, InOperation: inOperation}
			check(t, NewRemote(URL, w.Client()).SetPolicy(t.Context(), policy))
			equal(t, "external", w.insertRule(externalRule("new", "", "80")), want)
			equal(t, "internal", w.insertRule(internalRule("inner", "", "80")), "ok")
			equal(t, "deleting an older rule", w.deleteRule("old"), "ok")

			w.SetPolicy(Policy{NoInternalRules: true, InOperation: inOperation})
			equal(t, "external again", w.insertRule(externalRule("new", "", "80")), "ok")
			equal(t, "internal again", w.insertRule(internalRule("second", "", "80")), want)
		})
	}
}

func TestAPolicyRefusesOpenFirewalls(t *testing.T) {
	inBubble(t, Config{Policy: Policy{NoOpenFirewalls: true}}, func(t *testing.T, w world) {
		insert := func(source string) string {
			rule := with(firewall("f"), func(f *compute.Firewall) { f.SourceRanges = []string{source} })
			return w.finish(w.sdk.Firewalls.Insert(proj, rule).Do())
		}
		equal(t, "open", insert("0.0.0.0/0"), "412 conditionNotMet")
		equal(t, "narrow", insert("10.0.0.0/8"), "ok")
	})
}

func TestTheAddressQuotaCountsARegionsExternalAddresses(t *testing.T) {
	cfg := Config{Zones: []string{zoneA, "europe-west1-b"}, Quotas: Quotas{StaticAddresses: 1}}
	withBackends(t, cfg, func(t *testing.T, w world) {
		check(t, w.Addresses.Put(&compute.Address{Name: "abroad", Region: "europe-west1"}))
		equal(t, "the first", w.reserve(&compute.Address{Name: "first"}), "ok")
		equal(t, "an internal one", w.reserve(internalAddress("", "")), "ok")
		equal(t, "the second", w.reserve(&compute.Address{Name: "second"}), "QUOTA_EXCEEDED")
		equal(t, "an ephemeral IP", w.insertRule(externalRule("r", "", "80")), "ok")
		equal(t, "its promotion", w.reserve(&compute.Address{Name: "second", Address: w.ipOf("r")}), "QUOTA_EXCEEDED")
	})
}
