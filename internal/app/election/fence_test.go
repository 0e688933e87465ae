package election

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// tryWrites has a replica send a request, over a connection that takes dialTime
// to make, and each kind of Event write. It returns a count of those that got out.
func tryWrites(t *testing.T, r *replica, dialTime time.Duration) func() int {
	var sent atomic.Int32
	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		time.Sleep(dialTime)
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if _, err := far.Read(make([]byte, 1)); err == nil {
				sent.Add(1)
			}
		}()
		return near, nil
	}}}
	request, err := http.NewRequestWithContext(context.WithoutCancel(r.term), http.MethodDelete, "http://127.0.0.1/", nil)
	if err != nil {
		t.Fatal(err)
	}
	go client.Do(request) //nolint:errcheck // Nothing answers.

	events := fake.NewSimpleClientset()
	sink := r.FenceEvents(&typedcore.EventSinkImpl{Interface: events.CoreV1().Events("")})
	time.AfterFunc(dialTime, func() { _, _ = sink.Create(&corev1.Event{}) })
	time.AfterFunc(dialTime, func() { _, _ = sink.Update(&corev1.Event{}) })
	time.AfterFunc(dialTime, func() { _, _ = sink.Patch(&corev1.Event{}, []byte("{}")) })
	// What is held back for good would otherwise outlive the test.
	t.Cleanup(func() {
		time.Sleep(time.Minute)
		r.lock.fence.renew(time.Now())
	})
	return func() int {
		synctest.Wait()
		return int(sent.Load()) + len(events.Actions())
	}
}

const allWrites = 4

func TestWritesWaitOutAStallThatCostNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := start(t, fake.NewSimpleClientset(), 0)
		leader.frozen <- struct{}{}
		time.Sleep(9 * time.Second)
		if got := tryWrites(t, leader, 0)(); got != allWrites {
			t.Errorf("%d writes got out within the renew deadline, want %d", got, allWrites)
		}
		sent := tryWrites(t, leader, 1200*time.Millisecond)
		time.Sleep(1500 * time.Millisecond)
		if got := sent(); got != 0 {
			t.Errorf("%d writes got out past the renew deadline", got)
		}
		<-leader.frozen
		if got := sent(); got != allWrites {
			t.Errorf("%d writes got out after a renewal, want %d", got, allWrites)
		}
	})
}

func TestRenewalCountsFromWhenItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := start(t, fake.NewSimpleClientset(), 0)
		leader.frozen <- struct{}{}
		time.Sleep(time.Minute)
		sent := tryWrites(t, leader, 0)
		<-leader.frozen
		if got := sent(); got != 0 {
			t.Errorf("%d writes got out on a renewal that was sent a minute ago", got)
		}
	})
}

func TestLeaderThatMissedAnothersTermWritesNoMore(t *testing.T) {
	for name, holder := range map[string]string{"that goes on": "other", "that has ended": ""} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := fake.NewSimpleClientset()
				leader := start(t, cluster, 0)
				passOn(t, cluster, holder)
				time.Sleep(1100 * time.Millisecond)
				if leader.working.Load() {
					t.Fatal("still working after one renewal")
				}
				if err := <-leader.exit; !errors.Is(err, ErrLost) {
					t.Errorf("got %v", err)
				}
				if got := tryWrites(t, leader, 0)(); got != 0 {
					t.Errorf("%d writes got out", got)
				}
				if got := *lease(t, cluster).Spec.HolderIdentity; got != holder {
					t.Errorf("the Lease went to %q", got)
				}
			})
		})
	}
}

func TestLostLeaseIsNotRenewed(t *testing.T) {
	cluster := fake.NewSimpleClientset()
	l := newLock(&resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: "ns", Name: "lease"},
		Client:     cluster.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: "us"},
	}, newFence(time.Second))
	ours := resourcelock.LeaderElectionRecord{HolderIdentity: "us"}
	if err := l.Create(t.Context(), ours); err != nil {
		t.Fatal(err)
	}
	passOn(t, cluster, "other")
	for range 2 {
		if err := l.Update(t.Context(), ours); err == nil {
			t.Fatal("the Lease was taken back")
		}
		if _, _, err := l.Get(t.Context()); !errors.Is(err, ErrLost) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestNothingIsWrittenOnceTheLeaseIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := start(t, fake.NewSimpleClientset(), 0)
		leader.terminate()
		if err := <-leader.exit; err != nil {
			t.Fatal(err)
		}
		if got := tryWrites(t, leader, 0)(); got != 0 {
			t.Errorf("%d writes got out", got)
		}
	})
}

// passOn begins another term. The fake checks no resource versions, so it is told to refuse the next renewal.
func passOn(t *testing.T, cluster *fake.Clientset, holder string) {
	t.Helper()
	taken := lease(t, cluster)
	taken.Spec.HolderIdentity, taken.Spec.LeaseTransitions = &holder, new(*taken.Spec.LeaseTransitions+1)
	if _, err := cluster.CoordinationV1().Leases("ns").Update(t.Context(), taken, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	var refused atomic.Bool
	cluster.PrependReactor("update", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
		return !refused.Swap(true), nil, apierrors.NewConflict(coordinationv1.Resource("leases"), "lease", errors.New("stale"))
	})
}
