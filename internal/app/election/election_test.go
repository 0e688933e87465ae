package election

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/component-base/config"
)

type replica struct {
	*Elector
	terminate context.CancelFunc
	cutOff    atomic.Bool
	// frozen stalls the election for as long as it holds a value, and lets the workers run.
	frozen  chan struct{}
	working atomic.Bool
	exit    chan error
	// term is the context of the workers, once they are working.
	term context.Context
}

// flags are the three durations of the --leader-elect flags.
type flags struct{ lease, renew, retry time.Duration }

func (f flags) config() config.LeaderElectionConfiguration {
	return config.LeaderElectionConfiguration{
		LeaderElect: true, ResourceLock: "leases", ResourceNamespace: "ns", ResourceName: "lease",
		LeaseDuration: metav1.Duration{Duration: f.lease},
		RenewDeadline: metav1.Duration{Duration: f.renew},
		RetryPeriod:   metav1.Duration{Duration: f.retry},
	}
}

// watchingDirectly keeps watches out of a replica's fake client, which is locked while one of its calls sleeps.
type watchingDirectly struct {
	typed.LeaseInterface
	cluster *fake.Clientset
}

func (w watchingDirectly) Leases(string) typed.LeaseInterface { return w }

func (w watchingDirectly) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return w.cluster.CoordinationV1().Leases("ns").Watch(ctx, opts)
}

// start runs a replica with the default flags, whose workers take stopDelay to stop.
func start(t *testing.T, cluster *fake.Clientset, stopDelay time.Duration) *replica {
	t.Helper()
	return startWith(t, cluster, flags{15 * time.Second, 10 * time.Second, time.Second}, stopDelay, 0)
}

// startWith runs a replica whose calls go to cluster unless it is cut off. Each reply takes replyDelay.
func startWith(t *testing.T, cluster *fake.Clientset, f flags, stopDelay, replyDelay time.Duration) *replica {
	t.Helper()
	r := &replica{exit: make(chan error, 1), frozen: make(chan struct{}, 1)}
	client := &fake.Clientset{}
	client.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		r.frozen <- struct{}{}
		<-r.frozen
		if r.cutOff.Load() {
			return true, nil, errors.New("unreachable")
		}
		object, err := cluster.Invokes(action, nil)
		time.Sleep(replyDelay)
		return true, object, err
	})
	var err error
	r.Elector, err = New(f.config(), watchingDirectly{client.CoordinationV1().Leases("ns"), cluster}, zap.NewNop(), prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	var ctx context.Context
	ctx, r.terminate = context.WithCancel(t.Context())
	go func() {
		r.exit <- r.Run(ctx, func(ctx context.Context) error {
			r.term = ctx
			r.working.Store(true)
			defer r.working.Store(false)
			<-ctx.Done()
			time.Sleep(stopDelay)
			return nil
		})
	}()
	t.Cleanup(func() { time.Sleep(time.Hour) })
	synctest.Wait()
	return r
}

func lease(t *testing.T, cluster *fake.Clientset) *coordinationv1.Lease {
	t.Helper()
	lease, err := cluster.CoordinationV1().Leases("ns").Get(t.Context(), "lease", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

// expect lets simulated time pass, checking all along that two never work at once.
func expect(t *testing.T, after time.Duration, working, idle *replica) {
	t.Helper()
	for end := time.Now().Add(after); time.Now().Before(end); {
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		if working.working.Load() && idle.working.Load() {
			t.Fatal("both replicas are working")
		}
	}
	if !working.working.Load() || testutil.ToFloat64(working.status) != 1 || testutil.ToFloat64(idle.status) != 0 {
		t.Fatalf("the wrong replica leads after %s", after)
	}
}

func TestLeaseIsHandedOverOnlyOnceWorkersHaveStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		// Slower to stop than the Lease is to expire, so renewals must go on.
		first, second := start(t, cluster, 19*time.Second), start(t, cluster, 0)
		expect(t, time.Minute, first, second)
		hostname, _ := os.Hostname()
		if holder := *lease(t, cluster).Spec.HolderIdentity; !strings.HasPrefix(holder, hostname+"_") {
			t.Errorf("holder %q", holder)
		}
		first.terminate()
		expect(t, 18900*time.Millisecond, first, second)
		expect(t, 2500*time.Millisecond, second, first)
		if err := <-first.exit; err != nil {
			t.Error(err)
		}
	})
}

func TestLeaderThatIsCutOffStopsBeforeTheStandbyStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		first, second := start(t, cluster, 0), start(t, cluster, 0)
		expect(t, time.Minute, first, second)
		first.cutOff.Store(true)
		expect(t, 20*time.Second, second, first)
		if err := <-first.exit; !errors.Is(err, ErrLost) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLeaderStopsAtOnceWhenTheLeaseNamesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		leader := start(t, cluster, 0)
		taken := lease(t, cluster)
		taken.Spec.HolderIdentity = new("other")
		if _, err := cluster.CoordinationV1().Leases("ns").Update(t.Context(), taken, metav1.UpdateOptions{}); err != nil {
			t.Fatal(err)
		}
		// The fake checks no resource versions.
		cluster.PrependReactor("update", "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewConflict(coordinationv1.Resource("leases"), "lease", errors.New("stale"))
		})
		time.Sleep(1100 * time.Millisecond)
		if leader.working.Load() {
			t.Error("still working after one renewal")
		}
		if err := <-leader.exit; !errors.Is(err, ErrLost) {
			t.Errorf("got %v", err)
		}
	})
}

func TestStoppingAStandbyLeavesTheLeaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		first, second := start(t, cluster, 0), start(t, cluster, 0)
		second.terminate()
		if err := <-second.exit; err != nil {
			t.Error(err)
		}
		if holder := *lease(t, cluster).Spec.HolderIdentity; holder != first.lock.Identity() {
			t.Errorf("holder %q", holder)
		}
	})
}

func TestStuckWorkersKeepTheLeaseFromBeingReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := fake.NewSimpleClientset()
		leader := start(t, cluster, 2*stopTimeout)
		leader.terminate()
		if err := <-leader.exit; err == nil || *lease(t, cluster).Spec.HolderIdentity == "" {
			t.Errorf("got %v, and Lease %v", err, lease(t, cluster).Spec)
		}
	})
}

func TestWithoutElectionWorkStartsWithNoLease(t *testing.T) {
	e, err := New(config.LeaderElectionConfiguration{}, nil, zap.NewNop(), prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	failure := errors.New("failure")
	if err := e.Run(t.Context(), func(context.Context) error { return failure }); !errors.Is(err, failure) || e.Check(nil) != nil {
		t.Errorf("got %v, health %v", err, e.Check(nil))
	}
}
