package attachguard

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

func changed(change func(*storagev1.VolumeAttachment)) []byte {
	attachment := newAttachment("disk")
	change(attachment)
	return reviewOf(attachment, false)
}

func TestDryRunGetsTheAnswerAndTakesNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.a.expectOf(reviewOf(newAttachment("dry"), true), admitted)
		if w.version > 0 {
			t.Error("a dry run wrote")
		}
		w.a.expect("real", admitted)
		w.b.expectOf(reviewOf(newAttachment("dry"), true), refused)
	})
}

func TestOnlyTheDriversAttachmentsOnTheSameNodeCount(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		foreign, elsewhere := newAttachment("foreign"), newAttachment("elsewhere")
		foreign.Spec.Attacher, elsewhere.Spec.NodeName = "other.example", "no-such-node"
		for _, attachment := range []*storagev1.VolumeAttachment{foreign, elsewhere} {
			w.a.expectOf(reviewOf(attachment, false), admitted)
			w.create(attachment)
		}
		w.a.catchUp()
		w.a.expect("disk", admitted)
	})
}

func TestNodeWithoutALimitCostsNoRequest(t *testing.T) {
	inWorld(t, attachlimit.None, func(w *world) {
		if got, requests := burst(5, w.a), w.a.live.Actions(); got != 5 || len(requests) > 0 {
			t.Errorf("admitted %d, with %v", got, requests)
		}
	})
}

func TestNodeNewerThanTheInformerIsGuardedAndOwnsItsLedger(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		node := w.node.DeepCopy()
		node.Name, node.UID = "new", "new-uid"
		w.must(w.store.Add(node))
		w.a.expectOf(changed(func(a *storagev1.VolumeAttachment) { a.Spec.NodeName = "new" }), admitted)
		w.a.expectOf(changed(func(a *storagev1.VolumeAttachment) { a.Spec.NodeName, a.Name = "new", "other" }), refused)
		if owners := w.lease("new").OwnerReferences; len(owners) != 1 || owners[0].UID != node.UID {
			t.Errorf("the ledger's owners are %v", owners)
		}
	})
}

func TestOwnFailuresAreLeftToTheFailurePolicy(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		w.a.expect("lost", admitted)
		time.Sleep(createWindow)
		for _, request := range []string{"get leases", "get volumeattachments", "update leases"} {
			w.a.once(request, func() error { return errors.New("unavailable") })
			w.a.expect("disk", failed)
		}
		w.a.expect("disk", admitted)
		w.a.expect("other", refused)
		m := w.a.metrics
		if got := [3]float64{testutil.ToFloat64(m.admitted), testutil.ToFloat64(m.refused), testutil.ToFloat64(m.failed)}; got != [3]float64{2, 1, 3} {
			t.Errorf("admitted, refused and failed are %v", got)
		}
	})
}

func TestRequestStuckBehindAnotherIsRefusedInTime(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		release, err := w.a.nodeLocks.take(w.t.Context(), w.node.Name)
		w.must(err)
		w.a.expect("disk", refused)
		release()
		w.a.expect("disk", admitted)
	})
}

func TestNoVerdictBeforeTheInformersHaveSynced(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		cold, err := New(Options{
			Kube: w.a.live, Informers: informers.NewSharedInformerFactory(w.a.live, 0),
			Limit: w.a.limit, Log: zap.NewNop(), Metrics: prometheus.NewRegistry(),
		})
		w.must(err)
		if got := cold.post(reviewOf(newAttachment("disk"), false)); got != failed {
			t.Errorf("the request was %s", got)
		}
	})
}

func TestDamagedLedgerIsStartedAfresh(t *testing.T) {
	for _, text := range []string{"", "null", "{", `{"disk":7}`} {
		inWorld(t, 1, func(w *world) {
			w.a.expect("disk", admitted)
			lease := w.lease("node")
			lease.Annotations[ledgerAnnotation] = text
			w.must(w.store.Update(leases, lease, Namespace))
			w.a.expect("second", admitted)
			w.b.expect("third", refused)
		})
	}
}

func TestBadRequestsTouchNothing(t *testing.T) {
	inWorld(t, 1, func(w *world) {
		good := reviewOf(newAttachment("disk"), false)
		for _, body := range [][]byte{
			nil, []byte("null"), []byte("{}"), good[:len(good)/2],
			bytes.Replace(good, []byte("CREATE"), []byte("DELETE"), 1),
			bytes.Replace(good, []byte("VolumeAttachment"), []byte("Pod"), 1),
			changed(func(a *storagev1.VolumeAttachment) { a.Name = "" }),
			changed(func(a *storagev1.VolumeAttachment) { a.Spec.NodeName = "a/b" }),
			changed(func(a *storagev1.VolumeAttachment) { a.UID += "0" }),
			changed(func(a *storagev1.VolumeAttachment) { a.GenerateName = strings.Repeat("x", maxBody) }),
		} {
			w.a.expectOf(body, failed)
		}
		if requests := w.a.live.Actions(); len(requests) > 0 {
			t.Errorf("made %v", requests)
		}
	})
}
