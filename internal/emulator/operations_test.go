package emulator

import (
	"testing"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
)

func (w world) insertPool(name string) *compute.TargetPoolsInsertCall {
	return w.sdk.TargetPools.Insert(proj, region, &compute.TargetPool{Name: name})
}

func TestAWriteTakesEffectWhenItsOperationEnds(t *testing.T) {
	inBubble(t, Config{Latency: Latency{Operation: 3 * time.Minute}, Answers: Answers{HiddenUntilReady: true}}, func(t *testing.T, w world) {
		op, err := w.insertPool("p").Do()
		check(t, err)
		op, err = w.sdk.RegionOperations.Wait(proj, region, op.Name).Do()
		check(t, err)
		equal(t, "after one wait", op.Status, "RUNNING")
		equal(t, "pools meanwhile", w.TargetPools.List(""), nil)
		rival, err := w.insertPool("p").Do()
		equal(t, "a racing insert", w.finish(rival, err), "RESOURCE_ALREADY_EXISTS")
		equal(t, "the first insert", w.finish(op, nil), "ok")
		equal(t, "targetId", op.TargetId, w.TargetPools.Get("", "p").Id)
		equal(t, "a later insert", w.finish(w.insertPool("p").Do()), "409 alreadyExists")
		equal(t, "in the wrong scope", outcome(w.sdk.GlobalOperations.Get(proj, op.Name).Do()), "404 notFound")
		time.Sleep(2 * time.Hour)
		equal(t, "hours later", outcome(w.sdk.RegionOperations.Get(proj, region, op.Name).Do()), "404 notFound")
	})
}

func TestARepeatedRequestIDReturnsTheFirstOperation(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		id := uuid.NewString()
		first, err := w.insertPool("p").RequestId(id).Do()
		check(t, err)
		equal(t, "an instant operation", first.Status, "RUNNING")
		again, err := w.insertPool("q").RequestId(id).Do()
		check(t, err)
		equal(t, "the repeat", []string{again.Name, again.ClientOperationId}, []string{first.Name, id})
		equal(t, "pools", len(w.TargetPools.List("")), 1)
		for _, bad := range []string{"1", uuid.Nil.String()} {
			equal(t, bad, outcome(w.insertPool("q").RequestId(bad).Do()), "400 invalid")
		}
	})
}

func TestCloseDropsCallsAndAbandonsOperations(t *testing.T) {
	inBubble(t, Config{Latency: Latency{Operation: time.Minute}}, func(t *testing.T, w world) {
		w.Inject(Fault{Method: "*.wait", Hang: true})
		time.AfterFunc(time.Second, w.Close)
		equal(t, "the write", w.finish(w.insertPool("p").Do()), "no reply")
		time.Sleep(time.Hour)
		equal(t, "pools", w.TargetPools.List(""), nil)
	})
}
