package emulator

import (
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
)

func endpointGroup(name string) *compute.NetworkEndpointGroup {
	return &compute.NetworkEndpointGroup{
		Name: name, Zone: zoneA, NetworkEndpointType: "GCE_VM_IP", Network: "global/networks/net", Subnetwork: inRegion + "subnetworks/sub",
	}
}

func externalService(name string, groups ...string) *compute.BackendService {
	s := &compute.BackendService{Name: name, LoadBalancingScheme: external, HealthChecks: []string{inRegion + "healthChecks/x"}}
	for _, group := range groups {
		s.Backends = append(s.Backends, &compute.Backend{Group: place{proj, zonal, zoneA}.key(endpointGroups, group).link()})
	}
	return s
}

// withEndpointGroup is withBackends, with the VMs "a" and "b", and an external backend service on an empty group, each named "e".
func withEndpointGroup(t *testing.T, cfg Config, test func(t *testing.T, w world)) {
	t.Helper()
	withBackends(t, cfg, func(t *testing.T, w world) {
		w.addVMs(zoneA, "a", "b")
		w.addExternalService()
		test(t, w)
	})
}

func (w world) addExternalService() {
	check(w.t, w.RegionHealthChecks.Put(healthCheck("x")))
	check(w.t, w.EndpointGroups.Put(endpointGroup("e")))
	check(w.t, w.BackendServices.Put(externalService("e", "e")))
}

func (w world) setTarget(target string) string {
	return w.finish(w.sdk.ForwardingRules.SetTarget(proj, region, "r", &compute.TargetReference{Target: inRegion + target}).Do())
}

func (w world) attach(members ...*compute.NetworkEndpoint) string {
	request := &compute.NetworkEndpointGroupsAttachEndpointsRequest{NetworkEndpoints: members}
	return w.finish(w.sdk.NetworkEndpointGroups.AttachNetworkEndpoints(proj, zoneA, "e", request).Do())
}

func (w world) startDetach(vm string) (*compute.Operation, error) {
	request := &compute.NetworkEndpointGroupsDetachEndpointsRequest{NetworkEndpoints: []*compute.NetworkEndpoint{{Instance: vm}}}
	return w.sdk.NetworkEndpointGroups.DetachNetworkEndpoints(proj, zoneA, "e", request).Do()
}

func TestEndpointsMustFitTheirGroup(t *testing.T) {
	withEndpointGroup(t, Config{}, func(t *testing.T, w world) {
		check(t, w.Subnetworks.Put(&compute.Subnetwork{Name: "other"}))
		check(t, w.AddVMs(VM{Name: "elsewhere", Zone: zoneA, Subnetwork: "other"}, VM{Name: "far", Zone: zoneB}))
		equal(t, "another subnetwork", w.attach(&compute.NetworkEndpoint{Instance: "elsewhere"}), refused)
		equal(t, "another zone", w.attach(&compute.NetworkEndpoint{Instance: "far"}), missing)
		equal(t, "a port", w.attach(&compute.NetworkEndpoint{Instance: "a", Port: 80}), refused)
		equal(t, "a foreign IP", w.attach(&compute.NetworkEndpoint{Instance: "a", IpAddress: "10.9.9.9"}), refused)
		equal(t, "a VM", w.attach(&compute.NetworkEndpoint{Instance: "a"}), "ok")
		equal(t, "the same again", w.attach(&compute.NetworkEndpoint{Instance: "a"}), "400 memberAlreadyExists")
		equal(t, "the size", w.EndpointGroups.Get(zoneA, "e").Size, 1)
		equal(t, "detaching a stranger", w.finish(w.startDetach("b")), "400 memberNotFound")
		equal(t, "deleting a backend", w.finish(w.sdk.NetworkEndpointGroups.Delete(proj, zoneA, "e").Do()), stillUsed)
	})
}

func TestADetachLastsThroughDrainingUnlessAnAttachCancelsIt(t *testing.T) {
	withEndpointGroup(t, Config{Answers: Answers{ConcurrentWritesConflict: true}}, func(t *testing.T, w world) {
		check(t, w.BackendServices.Put(with(externalService("e", "e"), func(s *compute.BackendService) {
			s.ConnectionDraining = &compute.ConnectionDraining{DrainingTimeoutSec: 30}
		})))
		check(t, w.SetEndpoints(zoneA, "e", "a", "b"))
		op := must(w.startDetach("a"))
		time.Sleep(29 * time.Second)
		equal(t, "while draining", must(w.Endpoints(zoneA, "e")), []string{"a", "b"})
		equal(t, "the detach", w.finish(op, nil), "ok")
		op = must(w.startDetach("b"))
		equal(t, "an attach meanwhile", w.attach(&compute.NetworkEndpoint{Instance: "b"}), "ok")
		equal(t, "the cancelled detach", w.finish(op, nil), "ok")
		equal(t, "afterwards", must(w.Endpoints(zoneA, "e")), []string{"b"})
	})
}

func TestExternalBackendServices(t *testing.T) {
	type s = compute.BackendService
	withEndpointGroup(t, Config{Answers: Answers{InternalWeightsRefused: true}}, func(t *testing.T, w world) {
		w.putGroups("g")
		for name, change := range map[string]func(*s){
			"a global check":     func(s *s) { s.HealthChecks = []string{"global/healthChecks/x"} },
			"a network":          func(s *s) { s.Network = "global/networks/net" },
			"mixed backends":     func(s *s) { s.Backends = append(s.Backends, service("", "g").Backends...) },
			"internal weights":   func(s *s) { s.LoadBalancingScheme, s.LocalityLbPolicy = internal, "WEIGHTED_GCP_RENDEZVOUS" },
			"too long a drain":   func(s *s) { s.ConnectionDraining = &compute.ConnectionDraining{DrainingTimeoutSec: 3601} },
			"a rate without log": func(s *s) { s.LogConfig = &compute.BackendServiceLogConfig{SampleRate: 0.5} },
		} {
			equal(t, name, w.insertService(with(externalService("new", "e"), change)), refused)
		}
		equal(t, "weights", w.insertService(with(externalService("new", "e"), func(s *s) { s.LocalityLbPolicy = "WEIGHTED_MAGLEV" })), "ok")
	})
}

func TestSetTargetMovesARuleOnlyToABackendServiceThatFits(t *testing.T) {
	withEndpointGroup(t, Config{}, func(t *testing.T, w world) {
		equal(t, "the insert", w.insertRule(externalRule("r", "", "80")), "ok")
		equal(t, "to an internal one", w.setTarget("backendServices/x"), refused)
		equal(t, "to an external one", w.setTarget("backendServices/e"), "ok")
		equal(t, "back to the pool", w.setTarget("targetPools/x"), refused)
	})
}

func TestLabelsAreSetOnlyWithTheirFingerprint(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		equal(t, "the insert", w.reserve(&compute.Address{Name: "a", Labels: map[string]string{"lost": "yes"}}), "ok")
		set := func(name string) string {
			request := &compute.RegionSetLabelsRequest{LabelFingerprint: noLabels, Labels: map[string]string{name: "x"}}
			return w.finish(w.sdk.Addresses.SetLabels(proj, region, "a", request).Do())
		}
		equal(t, "upper case", set("Team"), refused)
		equal(t, "a label", set("team"), "ok")
		equal(t, "an old fingerprint", set("other"), stale)
		equal(t, "labels", w.Addresses.Get("", "a").Labels, map[string]string{"team": "x"})
	})
}
