package emulator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
)

// question finds out how the emulator behaves, in a world with backends, a VM
// "vm" and operations that take a second.
type question struct {
	ask     func(w world) string
	off, on string
}

func (w world) poolSize() int { return len(w.TargetPools.Get("", "x").Instances) }

func (w world) addToPoolX(names ...string) string {
	request := &compute.TargetPoolsAddInstanceRequest{Instances: refs(zoneA, names...)}
	return w.finish(w.sdk.TargetPools.AddInstance(proj, region, "x", request).Do())
}

func (w world) rawPatch(path, body string) string {
	status, _ := w.raw(http.MethodPatch, "projects/proj/global/"+path, body)
	return fmt.Sprint(status)
}

func (w world) releaseHeldBy(rules int) string {
	w.reserve(&compute.Address{Name: "a"})
	for i := range rules {
		w.insertRule(externalRule(fmt.Sprint("r", i), "a", fmt.Sprint(80+i)))
	}
	return w.release("a")
}

var questions = map[string]question{
	"HiddenUntilReady": {func(w world) string {
		must(w.insertPool("p").Do())
		return outcome(w.sdk.TargetPools.Get(proj, region, "p").Do())
	}, "ok", missing},
	"QuickWritesReplyDone": {func(w world) string { return must(w.insertPool("p").Do()).Status }, "RUNNING", "DONE"},
	"RefusalsInOperation": {func(w world) string {
		return w.finish(w.insertPool("x").Do()) + ", " + w.deleteRule("absent")
	}, "409 alreadyExists, " + missing, "RESOURCE_ALREADY_EXISTS, " + missing},
	"ConcurrentWritesConflict": {func(w world) string {
		w.addVMs(zoneA, "second")
		request := &compute.TargetPoolsAddInstanceRequest{Instances: refs(zoneA, "vm")}
		must(w.sdk.TargetPools.AddInstance(proj, region, "x", request).Do())
		meanwhile := w.addToPoolX("second")
		letPass(time.Second)
		return meanwhile + ", " + w.finish(w.sdk.TargetPools.Delete(proj, region, "x").Do())
	}, "ok, ok", "400 resourceNotReady, ok"},
	"RequestIDsForgotten": {func(w world) string {
		insert := w.insertPool("p").RequestId(uuid.NewString())
		must(insert.Do())
		return w.finish(insert.Do()) + ", " + w.finish(insert.Do())
	}, "ok, ok", "ok, 409 alreadyExists"},
	"HarmlessListWarnings": {func(w world) string {
		list := must(w.sdk.Instances.List(proj, zoneA).Do())
		return fmt.Sprint(len(list.Items), list.Warning != nil)
	}, "1 false", "1 true"},
	"PartialBatches": {func(w world) string {
		return fmt.Sprint(w.addToPoolX("absent", "vm"), ", ", w.poolSize())
	}, missing + ", 0", "RESOURCE_NOT_FOUND, 1"},
	"RedundantMembersIgnored": {func(w world) string {
		w.addToPoolX("vm")
		w.putGroups("g")
		return fmt.Sprint(w.addToPoolX("vm"), ", ", w.poolSize(), ", ", w.removeFromGroup("g", refs(zoneA, "vm")))
	}, "400 memberAlreadyExists, 1, 400 memberNotFound", "ok, 1, ok"},
	"PoolsTakeMissingVMs": {func(w world) string { return w.addToPoolX("absent") }, missing, "ok"},
	"DeletedVMsLeavePools": {func(w world) string {
		w.addToPoolX("vm")
		check(w.t, w.ReplaceVM(zoneA, "vm"))
		return fmt.Sprint(w.poolSize())
	}, "1", "0"},
	"DeletedVMsTakeRoutes": {func(w world) string {
		w.insertRoute(vpcRoute("r", "100.64.0.0/24", "vm"))
		check(w.t, w.Instances.Delete(zoneA, "vm"))
		return fmt.Sprint(len(w.Routes.List("")))
	}, "1", "0"},
	"PlaceholdersLackURLs": {func(w world) string {
		check(w.t, w.AddManagedGroup(ManagedGroup{Name: "g", Location: region}))
		check(w.t, w.SetCapacity(Capacity{Location: region, Group: "g"}))
		w.createInstances(region, "g", "waiting")
		return lastSegment(w.listManaged(region)[0].Instance)
	}, "waiting", ""},
	"ProtocolFixedUnderRules": {func(w world) string {
		w.insertRule(internalRule("r", "", "80"))
		under := w.patchService(&compute.BackendService{Protocol: "UNSPECIFIED"})
		w.deleteRule("r")
		return under + ", " + w.patchService(&compute.BackendService{Protocol: "UDP"})
	}, "ok, ok", refused + ", ok"},
	"EmptyGroupsLackNetwork": {func(w world) string {
		group := &compute.InstanceGroup{Name: "g", Network: "global/networks/net"}
		w.finish(w.sdk.InstanceGroups.Insert(proj, zoneA, group).Do())
		empty := w.insertService(service("empty", "g"))
		w.addToGroup("g", refs(zoneA, "vm"))
		filled := w.insertService(service("filled", "g"))
		w.removeFromGroup("g", refs(zoneA, "vm"))
		return empty + ", " + filled + ", " + w.insertService(service("emptied", "g"))
	}, "ok, ok, ok", refused + ", ok, " + refused},
	"StrictPatches": {func(w world) string {
		check(w.t, w.Firewalls.Put(firewall("f")))
		return strings.Join([]string{
			w.rawPatch("firewalls/f", `{"targetTags":["c"],"targetServiceAccounts":[]}`),
			w.rawPatch("firewalls/f", `{"targetTags":["c"],"sourceTags":[]}`),
			w.rawPatch("healthChecks/x", `{"tcpHealthCheck":null}`),
			w.rawPatch("healthChecks/x", `{"httpHealthCheck":{"port":81}}`),
		}, " ")
	}, "200 200 200 200", "400 200 400 200"},
	"BareIPsReadBackAsCIDRs": {func(w world) string {
		rule := with(firewall("f"), func(f *compute.Firewall) { f.DestinationRanges = []string{"192.0.2.1"} })
		w.finish(w.sdk.Firewalls.Insert(proj, rule).Do())
		return w.Firewalls.Get("", "f").DestinationRanges[0]
	}, "192.0.2.1", "192.0.2.1/32"},
	"HeldAddressesStay": {func(w world) string { return w.releaseHeldBy(1) }, "ok", stillUsed},
	"SharedAddressesGo": {func(w world) string { return w.releaseHeldBy(2) }, stillUsed, "ok"},
	"FreedIPsReused": {func(w world) string {
		w.insertRule(internalRule("r", "", "80"))
		w.deleteRule("r")
		w.insertRule(internalRule("s", "", "80"))
		return w.ipOf("s")
	}, "10.0.0.4", "10.0.0.3"},
	"SetTargetTakesOnlyPools": {func(w world) string {
		w.addExternalService()
		w.insertRule(externalRule("r", "", "80"))
		return w.setTarget("backendServices/e")
	}, "ok", refused},
	"DeletedVMsStayEndpoints": {func(w world) string {
		w.addExternalService()
		check(w.t, w.SetEndpoints(zoneA, "e", "vm"))
		check(w.t, w.ReplaceVM(zoneA, "vm"))
		return fmt.Sprint(must(w.Endpoints(zoneA, "e")))
	}, "[]", "[vm]"},
	"IPv6OnlyVMsOnlyInternal": {func(w world) string {
		w.addExternalService()
		w.enableIPv6()
		check(w.t, w.AddVMs(VM{Name: "six", Zone: zoneA, Stack: ipv6Only}))
		return w.attach(&compute.NetworkEndpoint{Instance: "six"})
	}, "ok", refused},
	"IPv4OnlyVMsBlockIPv6": {func(w world) string {
		w.addExternalService()
		w.enableIPv6()
		check(w.t, w.SetEndpoints(zoneA, "e", "vm"))
		return w.insertRule(ipv6Rule(""))
	}, "ok", refused},
	"InternalWeightsRefused": {func(w world) string {
		return w.patchService(&compute.BackendService{LocalityLbPolicy: "WEIGHTED_GCP_RENDEZVOUS"})
	}, "ok", refused},
	"PromotedIPv6LacksSubnet": {func(w world) string {
		w.addExternalService()
		w.enableIPv6()
		w.insertRule(ipv6Rule(""))
		w.reserve(&compute.Address{Name: "a", Address: spell(w.ipOf("r")), PrefixLength: 96})
		return lastSegment(w.Addresses.Get("", "a").Subnetwork)
	}, "sub", ""},
	"RecreatedVMsKeepTimestamps": {func(w world) string {
		time.Sleep(time.Second)
		w.addVMs(zoneA, "later")
		time.Sleep(time.Second)
		check(w.t, w.ReplaceVM(zoneA, "vm"))
		return must(w.sdk.Instances.List(proj, zoneA).OrderBy(newestFirst).Do()).Items[0].Name
	}, "vm", "later"},
}

func TestEachSwitchGivesBothAnswers(t *testing.T) {
	equal(t, "switches with a question", slices.Sorted(maps.Keys(questions)), slices.Sorted(slices.Values(AnswerNames())))
	for name, q := range questions {
		t.Run(name, func(t *testing.T) {
			for answers, want := range map[Answers]string{{}: q.off, must(ParseAnswers(name)): q.on} {
				withBackends(t, Config{Latency: Latency{Operation: time.Second}}, func(t *testing.T, w world) {
					check(t, NewRemote(URL, w.Client()).SetAnswers(t.Context(), answers))
					w.addVMs(zoneA, "vm")
					equal(t, "with the switches {"+answers.String()+"}", q.ask(w), want)
				})
			}
		})
	}
}

func TestRandomAnswersFollowTheSeedAndReachEverySwitchBothWays(t *testing.T) {
	const draws = 20
	on := map[string]int{}
	for seed := range uint64(draws) {
		drawn := RandomAnswers(rand.New(rand.NewPCG(seed, 0)))
		equal(t, "a second draw", RandomAnswers(rand.New(rand.NewPCG(seed, 0))), drawn)
		for name := range strings.SplitSeq(drawn.String(), ",") {
			on[name]++
		}
	}
	for _, name := range AnswerNames() {
		if on[name] == 0 || on[name] == draws {
			t.Errorf("%s was on in %d of %d draws", name, on[name], draws)
		}
	}
}
