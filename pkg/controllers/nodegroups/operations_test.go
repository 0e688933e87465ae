package nodegroups

import (
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const operationLists = "*Operations.list"

// withAndWithoutListing runs a test for a zonal and a regional group, with and without the right to list operations.
func withAndWithoutListing(t *testing.T, test func(w world, group emulator.ManagedGroup, mayList bool)) {
	for _, location := range []string{zoneA, region} {
		for name, mayList := range map[string]bool{"may list": true, "may not list": false} {
			t.Run(location+"/"+name, func(t *testing.T) {
				run(t, func(w world) {
					if !mayList {
						w.GCE.Inject(emulator.Fault{Method: operationLists, Status: 403})
					}
					group := pool
					group.Location = location
					test(w, group, mayList)
					if w.GCE.Counts().Of(operationLists, "") == 0 {
						t.Error("operations were never listed")
					}
				})
			})
		}
	}
}

// passWithin lets time go by, and fails if the group ever has more members than most.
func (w world) passWithin(d time.Duration, group emulator.ManagedGroup, most int) {
	w.T.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); w.Pass(time.Second) {
		if size := len(w.vms(group)); size > most {
			w.T.Fatalf("the group has %d members, want at most %d", size, most)
		}
	}
}

func TestASlowCallOfAStoppedLeaderKeepsItsNamesRecorded(t *testing.T) {
	withAndWithoutListing(t, func(w world, group emulator.ManagedGroup, _ bool) {
		w.add(group, 13)
		w.GCE.Inject(emulator.Fault{Method: creations, DelayOperation: 12 * time.Minute, Count: 1})
		w.start()()
		sent := w.group("pool").Status.Creating
		expect(w, "names sent", len(sent), 10)

		// While the names are not wanted, only the operation is a reason to keep them.
		w.scale("pool", 3)
		w.start()
		w.Pass(8 * time.Minute)
		expect(w, "recorded names", w.group("pool").Status.Creating, sent)
		w.scale("pool", 13)
		w.passWithin(10*time.Minute, group, 13)
		w.expectStatus("pool", 13, 0, "WaitingForNodes")
		w.expectCalls(deletions, 0)
	})
}

func TestNewNamesWaitForTheEndOfAStoppedLeadersCall(t *testing.T) {
	withAndWithoutListing(t, func(w world, group emulator.ManagedGroup, mayList bool) {
		w.add(group, 13)
		w.GCE.Inject(emulator.Fault{
			Method: creations, DelayOperation: 3 * time.Minute, OperationError: "INTERNAL_ERROR", Count: 1,
		})
		w.start()()
		w.GCE.Inject(emulator.Fault{Method: creations, Status: 409, Count: 1})
		w.start()
		w.Pass(2 * time.Minute)
		w.expectCalls(creations, 2)
		w.expectStatus("pool", 3, 0, "Creating", "earlier operation")

		w.Pass(3 * time.Minute)
		if !mayList {
			w.Pass(9 * time.Minute)
			w.expectCalls(creations, 2)
			w.Pass(2 * time.Minute)
		}
		w.expectCalls(creations, 3)
		w.expectStatus("pool", 13, 0, "WaitingForNodes")
	})
}

func TestARejectedRetryDoesNotHideACallWhoseReplyWasLost(t *testing.T) {
	for _, status := range []int{400, 409} {
		withAndWithoutListing(t, func(w world, group emulator.ManagedGroup, _ bool) {
			w.add(group, 13)
			w.GCE.Inject(emulator.Fault{Method: creations, LoseReply: true, DelayOperation: 4 * time.Minute, Count: 1})
			w.GCE.Inject(emulator.Fault{Method: creations, Status: status, Count: 1})
			w.start()
			w.expectCalls(creations, 2)
			w.passWithin(6*time.Minute, group, 13)
			w.expectStatus("pool", 13, 0, "WaitingForNodes")
		})
	}
}

func TestGrowthDoesNotWaitIfNoCallCanBeRunning(t *testing.T) {
	withAndWithoutListing(t, func(w world, group emulator.ManagedGroup, _ bool) {
		w.add(group, 13)
		w.GCE.Inject(emulator.Fault{Method: creations, Status: 409, Count: 1})
		w.start()
		w.expectCalls(creations, 2)
		w.expectStatus("pool", 13, 0, "WaitingForNodes")
	})
}

func TestARunningOperationHoldsUpGrowthWhenNoNamesAreRecorded(t *testing.T) {
	for name, loseOperation := range map[string]func(w world){
		"the leader stops": func(w world) { w.start()(); w.remove("pool"); w.start() },
		"the wait fails": func(w world) {
			w.GCE.Inject(emulator.Fault{Method: "*Operations.wait", Status: 503, Count: 4})
			w.start()
			w.remove("pool")
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.add(pool, 13)
				w.GCE.Inject(emulator.Fault{Method: creations, DelayOperation: 4 * time.Minute, Count: 1})
				loseOperation(w)
				w.claim("pool", pool, 13)
				w.Pass(prompt)
				w.expectStatus("pool", 3, 0, "Creating", "earlier operation")
				w.passWithin(5*time.Minute, pool, 13)
				w.expectStatus("pool", 13, 0, "WaitingForNodes")
				w.expectCalls(creations, 1)
			})
		})
	}
}
