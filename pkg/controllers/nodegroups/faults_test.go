package nodegroups

import (
	"errors"
	"math"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

func TestALargeScaleUpGoesInChunksAndSurvivesItsSecondCall(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"reply lost":       {LoseReply: true, Count: 1},
		"every reply lost": {LoseReply: true, Count: 4},
		"refused":          {Status: 503, Count: 4},
		"operation failed": {OperationError: "INTERNAL_ERROR", Count: 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				group := emulator.ManagedGroup{Name: "pool", Location: region, Paginated: true}
				w.add(group, 2500)
				fault.Method, fault.Skip = creations, 1
				w.GCE.Inject(fault)
				w.start()
				if !fault.LoseReply {
					w.expectStatus("pool", 1000, 0, "CreationFailed")
				}
				w.Pass(time.Minute)
				w.expectStatus("pool", 2500, 0, "WaitingForNodes")
				w.expectSize(group, 2500)
				w.expectCalls(deletions, 0)
			})
		})
	}
}

func TestANewLeaderDoesNotAddToAnOperationStillUnderWay(t *testing.T) {
	for replicas, deletes := range map[int32]int{13: 0, 20: 0, 8: 0, 3: 1} {
		run(t, func(w world) {
			w.add(pool, 13)
			w.GCE.Inject(emulator.Fault{Method: creations, DelayOperation: 2 * time.Minute, Count: 1})
			w.start()()
			w.expectSize(pool, 3)
			w.scale("pool", replicas)
			w.start()
			w.Pass(5 * time.Minute)
			w.expectSize(pool, int(replicas))
			w.expectCalls(deletions, deletes)
			expect(w, "recorded names", w.group("pool").Status.Creating, nil)
		})
	}
}

func TestNothingIsCreatedUntilItsNamesAreRecorded(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 5)
		w.InterceptWrites(func(clienttesting.Action) error { return apierrors.NewServiceUnavailable("down") })
		w.start()
		w.expectCalls(creations, 0)
		w.InterceptWrites(nil)
		w.Pass(time.Minute)
		w.expectSize(pool, 5)
	})
}

func TestALackOfCapacityBacksOffOneGroup(t *testing.T) {
	for code, reason := range map[string]string{emulator.StockOut: "Stockout", emulator.QuotaExceeded: "QuotaExceeded", "IP_SPACE_EXHAUSTED": "CreationFailed"} {
		t.Run(code, func(t *testing.T) {
			run(t, func(w world) {
				w.add(pool, 10)
				w.add(emulator.ManagedGroup{Name: "other", Location: zoneA}, 0)
				w.Must(w.GCE.SetCapacity(emulator.Capacity{Location: zoneA, Group: "pool", VMs: 6, Code: code}))
				stop := w.start()
				w.expectStatus("pool", 6, 0, reason, code, "4 of the VMs")
				w.ExpectEvent("pool", reason, code)
				w.expectSize(pool, 6)
				w.scale("other", 2)
				w.expectStatus("other", 2, 0, "WaitingForNodes")

				w.Pass(prompt)
				stop()
				w.ResetCounts()
				w.start()
				w.expectCalls(creations, 0)
				w.Pass(5 * time.Minute)
				w.expectCalls(creations, 2)

				w.Must(w.GCE.SetCapacity(emulator.Capacity{Location: zoneA, Group: "pool", VMs: emulator.NoQuota}))
				w.Pass(longestBackoff)
				w.expectStatus("pool", 10, 0, "WaitingForNodes")
			})
		})
	}
}

func TestAnEditEndsTheWaitAfterARefusal(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 5000)
		w.start()
		w.expectStatus("pool", 3, 0, "CreationFailed", "MAX_INSTANCES_IN_INSTANCE_GROUP")
		w.Pass(4 * time.Minute)
		w.scale("pool", 5)
		w.expectStatus("pool", 5, 0, "WaitingForNodes")
	})
}

func TestGroupsThatAreLeftAlone(t *testing.T) {
	run(t, func(w world) {
		scaled := emulator.ManagedGroup{Name: "scaled", Location: zoneA, Size: 2}
		w.add(scaled, 0)
		w.Must(w.GCE.InstanceGroupManagers.Put(&compute.InstanceGroupManager{
			Name: "scaled", Zone: zoneA, Status: &compute.InstanceGroupManagerStatus{Autoscaler: "projects/proj/zones/" + zoneA + "/autoscalers/a"},
		}))
		w.add(pool, 5)
		w.claim("rival", pool, 1)
		w.claim("typo", emulator.ManagedGroup{Name: "pool", Location: zoneB}, 1)
		w.start()
		w.expectStatus("scaled", 2, 0, "Autoscaled")
		w.expectStatus("pool", 3, 0, "ClaimedTwice", "rival")
		w.expectStatus("rival", 3, 0, "ClaimedTwice", "pool")
		w.expectStatus("typo", 0, 0, "GroupNotFound", zoneB)
		expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)

		w.remove("rival")
		w.expectStatus("pool", 5, 0, "WaitingForNodes")
	})
}

func TestAGroupThatCannotBeReadSaysWhy(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 0)
		w.GCE.Inject(emulator.Fault{Method: "*.listManagedInstances", Status: 403})
		w.start()
		w.expectStatus("pool", 0, 0, "GroupUnreadable", "403")
		w.expectSize(pool, 3)
	})
}

func TestIdlesQuietlyUntilNodeGroupsCanBeListed(t *testing.T) {
	resource := v1alpha1.NodeGroups.GroupResource()
	for missing, err := range map[string]error{"CRD": apierrors.NewNotFound(resource, ""), "RBAC": apierrors.NewForbidden(resource, "", errors.New("no"))} {
		t.Run(missing, func(t *testing.T) {
			run(t, func(w world) {
				w.WithholdNodeGroups(err)
				w.start()
				w.Pass(5 * time.Minute)
				expect(w, "log lines", w.Logs.Len(), 1)
				expect(w, "GCE reads", w.GCE.Counts().Reads, 0)
				w.add(pool, 4)
				w.WithholdNodeGroups(nil)
				w.Pass(testbed.Refresh + prompt)
				w.expectSize(pool, 4)
			})
		})
	}
}

func TestAMalformedNodeGroupIsReportedAndHarmsNoOther(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 5)
		other := emulator.ManagedGroup{Name: "other", Location: zoneA, Size: 2}
		w.add(other, 2)
		object := w.encode(w.group("other"))
		// Cut down to 32 bits, this would ask for no VMs.
		w.Must(unstructured.SetNestedField(object.Object, int64(1<<32), "spec", "replicas"))
		_, err := w.nodeGroups().Update(t.Context(), object, metav1.UpdateOptions{})
		w.Must(err)
		w.start()
		w.expectStatus("pool", 5, 0, "WaitingForNodes")
		w.ExpectEvent("other", "MalformedNodeGroup", "replicas")
		w.expectSize(other, 2)

		w.scale("other", 3)
		w.expectStatus("other", 3, 0, "WaitingForNodes")
	})
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	for failures, want := range map[int32]time.Duration{
		0: 30 * time.Second, 1: time.Minute, 4: 8 * time.Minute, 5: 10 * time.Minute, math.MaxInt32: 10 * time.Minute,
	} {
		if got := delayAfter(failures); got != want {
			t.Errorf("the delay after %d failures is %v, want %v", failures, got, want)
		}
	}
}
