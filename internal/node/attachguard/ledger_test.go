package attachguard

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// burst sends n requests at once over the replicas, and counts those admitted.
func burst(n int, replicas ...*replica) int {
	var count atomic.Int64
	var requests sync.WaitGroup
	for _, r := range replicas {
		r.before = func(string) error { time.Sleep(5 * time.Millisecond); return nil }
	}
	for i := range n {
		requests.Go(func() {
			if replicas[i%len(replicas)].post(reviewOf(newAttachment(fmt.Sprint("disk-", i)), false)) == admitted {
				count.Add(1)
			}
		})
	}
	requests.Wait()
	return int(count.Load())
}

func TestTwoReplicasAdmitExactlyTheLimitAtOnce(t *testing.T) {
	inWorld(t, 39, func(w *world) {
		if got := burst(78, w.a, w.b); got != 39 {
			t.Errorf("admitted %d", got)
		}
	})
}

func TestOneReplicaLosesNoSwapToItself(t *testing.T) {
	inWorld(t, 39, func(w *world) {
		if got, requests := burst(39, w.a), len(w.a.live.Actions()); got != 39 || requests != 2*39 {
			t.Errorf("admitted %d in %d requests", got, requests)
		}
		if len(w.a.nodeLocks.queues) > 0 {
			t.Errorf("queues are left: %v", w.a.nodeLocks.queues)
		}
	})
}

func TestAttachmentHoldsItsSlotUntilItIsGone(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		old := newAttachment("from-before-the-guard")
		old.DeletionTimestamp = new(metav1.Now())
		w.create(old)
		w.a.catchUp()
		w.a.expect("new", refused)
		if requests := w.a.live.Actions(); len(requests) > 0 {
			t.Errorf("a plain refusal cost %v", requests)
		}
		w.delete(old.Name)
		w.a.catchUp()
		w.create(w.a.expect("new", admitted))
		w.delete("new")
		w.b.catchUp()
		w.b.expect("newer", admitted)
	})
}

func TestSlotOfAnAttachmentThatNeverCameLapses(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.a.expect("lost", admitted)
		time.Sleep(createWindow - time.Second)
		w.b.expect("next", refused)
		time.Sleep(time.Second)
		w.b.expect("next", admitted)
	})
}

func TestOldEntryStaysWhileALaggingReplicaCannotSeeItsAttachment(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.create(w.a.expect("unseen", admitted))
		time.Sleep(time.Hour)
		w.b.expect("next", refused)
	})
}

func TestRepeatedRequestTakesOneSlotAndRenewsIt(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.a.expect("disk", admitted)
		time.Sleep(createWindow - time.Second)
		w.b.expect("disk", admitted)
		time.Sleep(createWindow - time.Second)
		w.a.expect("other", refused)
	})
}

func TestDeletionSaysNothingOfAnotherRequestForTheName(t *testing.T) {
	for created, name := range []string{"the first request was created", "the second was"} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(w *world) {
				requests := []*storagev1.VolumeAttachment{w.a.expect("disk", admitted), w.b.expect("disk", admitted)}
				w.create(requests[created])
				w.delete("disk")
				w.a.catchUp()
				w.a.expect("other", refused)
			})
		})
	}
}

func TestNameAdmittedAgainWhileItIsBeingDroppedStays(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.create(w.a.expect("disk", admitted))
		w.delete("disk")
		w.a.catchUp()
		w.a.once("update leases", func() error { w.b.expect("disk", admitted); return nil })
		w.a.expect("other", refused)
	})
}

func TestStaleSightOfANameDoesNotWinBackItsSlot(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.create(newAttachment("disk"))
		w.a.catchUp()
		w.delete("disk")
		w.b.catchUp()
		w.b.expect("other", admitted)
		w.a.expect("disk", refused)
	})
}

func TestNoOrderOfEventsPassesTheLimitOrLosesASlot(t *testing.T) {
	for seed := range uint64(30) {
		inWorld(t, 3, func(w *world) {
			random := rand.New(rand.NewPCG(seed, 0))
			var inFlight []*storagev1.VolumeAttachment
			existing := map[string]bool{}
			for range 300 {
				r, name := []*replica{w.a, w.b}[random.IntN(2)], fmt.Sprint("disk-", random.IntN(6))
				switch step := random.IntN(20); {
				case step < 7:
					if attachment := newAttachment(name); r.post(reviewOf(attachment, false)) == admitted {
						inFlight = append(inFlight, attachment)
					}
				case step < 11 && len(inFlight) > 0:
					i := random.IntN(len(inFlight))
					if !existing[inFlight[i].Name] {
						existing[inFlight[i].Name] = true
						w.create(inFlight[i])
					}
					inFlight = slices.Delete(inFlight, i, i+1)
				case step < 15 && existing[name]:
					delete(existing, name)
					w.delete(name)
				case step < 19:
					r.catchUp()
				default:
					inFlight = nil
					time.Sleep(createWindow)
				}
				if len(existing) > 3 {
					w.t.Fatalf("seed %d: %v exist", seed, existing)
				}
			}
			time.Sleep(createWindow)
			w.a.catchUp()
			for i := len(existing); i < 3; i++ {
				w.a.expect(fmt.Sprint("last-", i), admitted)
			}
		})
	}
}
