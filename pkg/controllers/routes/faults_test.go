package routes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

func TestAFullQuotaIsOneBackoffThatEndsByItself(t *testing.T) {
	runOn(t, emulator.Config{Latency: emulator.Latency{Operation: time.Second}}, func(w *world) {
		w.GCE.Routes.SetQuota(100)
		w.addNodes(200)
		w.start()
		w.Pass(time.Minute)
		w.expectUnavailable(statuses{True: 100, False: 100})
		waiting := w.Events(failed)
		equal(w, "Events", len(waiting), 100)
		w.ExpectEvent(waiting[0].Object, failed, "Quota 'ROUTES'")

		w.ResetCounts()
		w.Pass(10 * time.Minute)
		w.expectAtMost("inserts in ten minutes", w.GCE.Counts().Writes, 11)
		equal(w, "further Events and writes", len(w.Events(""))+len(w.KubeWrites()), 0)

		w.GCE.Routes.SetQuota(emulator.NoQuota)
		w.Pass(testbed.Refresh)
		w.expectUnavailable(statuses{False: 200})
	})
}

func TestADeletionMakesRoomAtOnce(t *testing.T) {
	run(t, func(w *world) {
		w.GCE.Routes.SetQuota(1)
		vm := w.AddVMs("early", 1)[0]
		w.join(vm, "100.99.0.0/24")
		w.start()
		w.join(w.AddVMs("refused", 1)[0], "100.99.1.0/24")
		w.Pass(settle)
		w.ResetCounts()
		w.addNodes(19)
		w.Pass(5 * time.Minute)
		w.expectAtMost("inserts for latecomers", w.GCE.Counts().Writes, 8)
		w.ResetCounts()
		w.DeleteNode(vm.Name)
		w.Pass(time.Second)
		w.expectUnavailable(statuses{True: 19, False: 1})
		w.expectAtMost("inserts", w.GCE.Counts().Of("routes.insert", ""), 3)
	})
}

func TestOnlyADefiniteRefusalMarksANode(t *testing.T) {
	for status, want := range map[int]statuses{403: {True: 1}, 503: {Unset: 1}} {
		run(t, func(w *world) {
			vm := w.addNodes(1)[0]
			fault := w.GCE.Inject(emulator.Fault{Method: "routes.insert", Status: status})
			w.start()
			w.Pass(5 * time.Minute)
			w.expectUnavailable(want)
			w.ExpectEvent(vm.Name, failed, first)
			w.expectAtMost("inserts", w.GCE.Counts().Writes, 48)
			w.GCE.ClearFaults(fault)
			w.Pass(testbed.Refresh)
			w.expectUnavailable(statuses{False: 1})
		})
	}
}

func TestANameTakenBehindOurBackIsComparedNotTrusted(t *testing.T) {
	run(t, func(w *world) {
		w.start()
		vms := w.AddVMs("pool", 2)
		w.GCE.Inject(emulator.Fault{Method: "routes.insert", Delay: time.Second, Count: 1})
		w.Must(w.GCE.Routes.Put(route(w.join(vms[0], first), first, vms[1])))
		w.Pass(settle)
		w.expectRoutes(via(first, vms[0]))
		equal(w, "Events", len(w.Events("")), 0)
	})
}

func TestANodeWithoutAVMWaitsForIt(t *testing.T) {
	run(t, func(w *world) {
		vm := emulator.VM{Name: "late", Zone: "us-central1-a"}
		w.join(vm, first)
		w.start()
		equal(w, "writes", w.GCE.Counts().Writes, 0)
		w.ExpectEvent(vm.Name, failed, "VM does not exist")
		w.Must(w.GCE.AddVMs(vm))
		w.Pass(testbed.Refresh)
		w.expectUnavailable(statuses{False: 1})
	})
}

func TestAThousandNodesCostAFewReadsAndBoundedOperations(t *testing.T) {
	latency := emulator.Latency{Base: 30 * time.Millisecond, Operation: 2 * time.Second}
	runOn(t, emulator.Config{Latency: latency}, func(w *world) {
		w.addNodes(1000)
		w.start()
		inFlight := 0
		for range 16 {
			inFlight = max(inFlight, w.GCE.Counts().Writes-len(w.list()))
			w.Pass(time.Second)
		}
		w.expectAtMost("operations in flight", inFlight, 200)
		w.expectUnavailable(statuses{False: 1000})
		equal(w, "writes", w.GCE.Counts().Writes, 1000)
		w.expectAtMost("reads", w.GCE.Counts().Reads, 30)
	})
}

func TestWhileAPeeringChangesAnInsertIsRetriedAndTheNodeIsNotMarked(t *testing.T) {
	run(t, func(w *world) {
		vm := w.addNodes(1)[0]
		w.GCE.SetPeeringInProgress(true)
		w.start()
		w.Pass(15 * time.Second)
		equal(w, "Events at first", len(w.Events("")), 0)
		w.Pass(40 * time.Second)
		w.ExpectEvent(vm.Name, failed, "peering")
		w.expectUnavailable(statuses{Unset: 1})
		w.GCE.SetPeeringInProgress(false)
		w.Pass(testbed.Refresh)
		w.expectUnavailable(statuses{False: 1})
	})
}

func TestADualStackNodeWithOneRouteStaysSchedulable(t *testing.T) {
	run(t, func(w *world) {
		vm := w.AddVMs("pool", 1)[0]
		w.Must(w.GCE.Routes.Put(route(w.join(vm, first, six), first, vm)))
		w.GCE.Inject(emulator.Fault{Method: "routes.insert", Status: 400})
		w.start()
		w.ExpectEvent(vm.Name, failed, six)
		w.expectUnavailable(statuses{False: 1})
	})
}

func TestAVMThatCannotBeIdentifiedDoesNotMarkItsNode(t *testing.T) {
	run(t, func(w *world) {
		vm := w.addNodes(1)[0]
		w.Must(w.GCE.AddVMs(emulator.VM{Name: vm.Name, Zone: "us-central1-f"}))
		w.EditNode(vm.Name, func(n *corev1.Node) { n.Spec.ProviderID = "" })
		w.start()
		w.ExpectEvent(vm.Name, failed, "more than one VM")
		w.expectUnavailable(statuses{Unset: 1})
	})
}

func TestARefusedInsertDoesNotMarkANodeWhoseRouteHasComeMeanwhile(t *testing.T) {
	run(t, func(w *world) {
		w.start()
		w.GCE.Inject(emulator.Fault{Method: "routes.insert", OperationError: "QUOTA_EXCEEDED"})
		w.join(w.AddVMs("refused", 1)[0], "100.99.1.0/24")
		w.Pass(time.Second)
		// An earlier leader's insert has ended since the routes were listed.
		vm := w.AddVMs("routed", 1)[0]
		w.Must(w.GCE.Routes.Put(route(w.join(vm, first), first, vm)))
		w.Pass(2 * time.Second)
		w.expectUnavailable(statuses{True: 1, False: 1})
	})
}

func TestARouteThatWaitedForItsTurnIsReadAgainBeforeItsDeletion(t *testing.T) {
	run(t, func(w *world) {
		vms := w.addNodes(3)
		w.CacheOptions.Refresh = time.Hour
		w.start()
		for _, vm := range vms {
			w.DeleteNode(vm.Name)
		}
		w.Pass(10 * time.Second)
		waiting := w.GCE.Routes.List("")
		equal(w, "routes that wait", len(waiting), 1)
		w.Must(w.GCE.Routes.Delete("", waiting[0].Name))
		w.ResetCounts()
		w.Pass(2 * time.Minute)
		equal(w, "deletions", w.GCE.Counts().Of("routes.delete", ""), 0)
	})
}

func TestAnAvailableNodeIsNotMarkedWhileListsMayLagBehindItsRoute(t *testing.T) {
	run(t, func(w *world) {
		vm := w.addNodes(1)[0]
		w.start()()
		// To the next leader, this is a list that lacks a route made seconds ago.
		w.Must(w.GCE.Routes.Delete("", w.GCE.Routes.List("")[0].Name))
		w.GCE.Routes.SetQuota(0)
		w.start()
		w.Pass(6 * time.Second)
		w.ExpectEvent(vm.Name, failed, "Quota 'ROUTES'")
		w.expectUnavailable(statuses{False: 1})
		w.Pass(10 * time.Second)
		w.expectUnavailable(statuses{True: 1})
	})
}

func TestANodeIsNotMarkedWhileAnEarlierLeadersInsertRuns(t *testing.T) {
	for name, test := range map[string]struct {
		operationError string
		mayNotList     bool
		// after is how the Node stands once the operation has ended, and last once LongestWrite has passed.
		after, last statuses
	}{
		"it succeeds":                  {"", false, statuses{False: 1}, statuses{False: 1}},
		"it fails":                     {"INTERNAL_ERROR", false, statuses{True: 1}, statuses{True: 1}},
		"it succeeds and is not known": {"", true, statuses{False: 1}, statuses{False: 1}},
		"it fails and is not known":    {"INTERNAL_ERROR", true, statuses{Unset: 1}, statuses{True: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.GCE.SetAnswers(emulator.Answers{HiddenUntilReady: true})
				vm := w.addNodes(1)[0]
				w.GCE.Inject(emulator.Fault{
					Method: "routes.insert", Count: 1, DelayOperation: 2 * time.Minute, OperationError: test.operationError,
				})
				w.start()()
				w.GCE.Inject(emulator.Fault{Method: "routes.insert", Status: 403})
				if test.mayNotList {
					w.GCE.Inject(emulator.Fault{Method: "globalOperations.list", Status: 403})
				}
				w.start()
				w.Pass(time.Minute)
				w.ExpectEvent(vm.Name, failed, first)
				w.expectUnavailable(statuses{Unset: 1})
				w.Pass(time.Minute + testbed.Refresh)
				w.expectUnavailable(test.after)
				w.Pass(gcecache.LongestWrite)
				w.expectUnavailable(test.last)
			})
		})
	}
}

func TestANodeThatIsNewerThanTheLeaderIsMarkedWithoutAListOfOperations(t *testing.T) {
	run(t, func(w *world) {
		w.GCE.Inject(emulator.Fault{Method: "globalOperations.list", Status: 403})
		w.GCE.Routes.SetQuota(0)
		w.start()
		w.addNodes(1)
		w.Pass(settle)
		w.expectUnavailable(statuses{True: 1})
	})
}

func TestAStalledInformerDoesNotRepeatTheCondition(t *testing.T) {
	run(t, func(w *world) {
		w.GCE.Routes.SetQuota(0)
		w.GCE.Inject(emulator.Fault{Method: "routes.insert", Delay: 2 * settle, Count: 1})
		w.addNodes(1)
		w.start()
		w.StallWatches("nodes", 5*time.Minute)
		w.Pass(4 * time.Minute)
		equal(w, "writes", w.KubeWrites(), []string{"patch nodes/status"})
	})
}
