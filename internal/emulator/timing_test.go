package emulator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"
)

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// sampleTimes returns how long 40 pages and 40 inserts of pools take.
func sampleTimes(t *testing.T, seed uint64) (pages, writes []time.Duration) {
	inBubble(t, Config{Latency: RealisticLatency(seed)}, func(t *testing.T, w world) {
		for _, name := range numbered(40) {
			pages = append(pages, timed(func() { must(w.sdk.Instances.List(proj, zoneA).Do()) }))
			op := must(w.insertPool(name).Do())
			writes = append(writes, timed(func() { equal(t, "insert", w.finish(op, nil), "ok") }))
		}
	})
	return pages, writes
}

func TestRealisticTimesFillTheirRangesAndFollowTheSeed(t *testing.T) {
	pages, writes := sampleTimes(t, 1)
	fills := func(what string, times []time.Duration, least, most time.Duration) {
		low, high := slices.Min(times), slices.Max(times)
		if low < least || high > most || high-low < (most-least)/2 {
			t.Errorf("%s took from %v to %v, want most of %v to %v", what, low, high, least, most)
		}
	}
	fills("pages", pages, 300*time.Millisecond, 3*time.Second)
	fills("operations", writes, 5*time.Second, time.Minute)
	_, again := sampleTimes(t, 1)
	equal(t, "operations with the same seed", again, writes)
	if _, other := sampleTimes(t, 2); slices.Equal(other, writes) {
		t.Error("another seed gave the same times")
	}
}

func TestARealisticHealthChecksFirstReplyIsSometimesDone(t *testing.T) {
	inBubble(t, Config{Latency: RealisticLatency(1)}, func(t *testing.T, w world) {
		seen := map[string]bool{}
		for _, name := range numbered(40) {
			op := must(w.sdk.HealthChecks.Insert(proj, healthCheck(name)).Do())
			seen[fmt.Sprint(op.Status, " ", w.HealthChecks.Get("", name) != nil)] = true
		}
		equal(t, "replies, and whether the check existed", seen, map[string]bool{"DONE true": true, "RUNNING false": true})
	})
}

// bootState gives a VM's status, its IPs and its number of alias ranges.
func (w world) bootState(name string) string {
	vm := must(w.sdk.Instances.Get(proj, zoneA, name).Do())
	return fmt.Sprintf("%s %q %d", vm.Status, ipsOf(vm), len(firstNIC(vm).AliasIpRanges))
}

func TestABootingVMHasNoAddresses(t *testing.T) {
	inBubble(t, Config{Latency: Latency{BootVM: 20 * time.Second}}, func(t *testing.T, w world) {
		vm := VM{Name: "vm", Zone: zoneA, InternalIP: "10.0.0.9", AliasRanges: []AliasRange{{CIDR: "100.64.0.0/24"}}}
		check(t, NewRemote(URL, w.Client()).BootVMs(t.Context(), vm, VM{Name: "stopped", Zone: zoneA}))
		equal(t, "at first", w.bootState("vm"), `PROVISIONING ["" ""] 0`)
		letPass(10 * time.Second)
		equal(t, "half way", w.bootState("vm"), `STAGING ["" ""] 0`)
		check(t, w.SetStatus(zoneA, "stopped", "TERMINATED"))
		letPass(10 * time.Second)
		equal(t, "in the end", w.bootState("vm"), `RUNNING ["10.0.0.9" "34.128.0.2"] 1`)
		equal(t, "a VM that was stopped meanwhile", w.Instances.Get(zoneA, "stopped").Status, "TERMINATED")
	})
}

func TestAManagedVMIsCreatingUntilItRuns(t *testing.T) {
	withGroup(t, zoneA, Latency{BootVM: 20 * time.Second}, func(t *testing.T, w world) {
		equal(t, "create", w.createInstances(zoneA, "g", "c"), "ok")
		check(t, w.Instances.Delete(zoneA, "a"))
		letPass(5 * time.Second)
		equal(t, "actions", w.actions(zoneA), "a RECREATING, b NONE, c CREATING")
		equal(t, "the new VM", w.bootState("c"), `PROVISIONING ["" ""] 0`)
		letPass(20 * time.Second)
		equal(t, "actions later", w.actions(zoneA), "a NONE, b NONE, c NONE")
		equal(t, "stable", w.manager(zoneA).Status.IsStable, true)
	})
}

func TestAResourceIsListedButNotReadyWhileItsInsertRuns(t *testing.T) {
	const unready = "400 resourceNotReady"
	withBackends(t, Config{Latency: Latency{Operation: time.Minute}}, func(t *testing.T, w world) {
		must(w.sdk.Addresses.Insert(proj, region, &compute.Address{Name: "chosen"}).Do())
		must(w.sdk.Addresses.Insert(proj, region, internalAddress("10.0.0.9", "")).Do())
		must(w.insertPool("p").Do())
		w.Inject(Fault{Method: "healthChecks.insert", OperationError: "INTERNAL_ERROR"})
		must(w.sdk.HealthChecks.Insert(proj, healthCheck("failing")).Do())
		addresses := func() (lines []string) {
			for _, a := range must(w.sdk.Addresses.List(proj, region).Do()).Items {
				lines = append(lines, a.Name+" "+a.Status+" "+a.Address)
			}
			return lines
		}
		equal(t, "addresses", addresses(), []string{"a RESERVING 10.0.0.9", "chosen RESERVING "})
		equal(t, "deleting one", w.release("chosen"), unready)
		equal(t, "inserting it again", w.finish(w.insertPool("p").Do()), "409 alreadyExists")
		equal(t, "a rule on its IP", w.insertRule(internalRule("r", "10.0.0.9", "80")), unready)
		toPool := with(externalRule("r", "", "80"), func(r *compute.ForwardingRule) { r.Target = inRegion + "targetPools/p" })
		equal(t, "a rule to the pool", w.insertRule(toPool), unready)
		equal(t, "a check that will fail", outcome(w.sdk.HealthChecks.Get(proj, "failing").Do()), "ok")

		letPass(time.Minute)
		equal(t, "addresses later", addresses(), []string{"a RESERVED 10.0.0.9", "chosen RESERVED 198.18.0.2"})
		equal(t, "the rule later", w.insertRule(toPool), "ok")
		equal(t, "the check that failed", outcome(w.sdk.HealthChecks.Get(proj, "failing").Do()), missing)
	})
}
