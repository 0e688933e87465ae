package election

import (
	"context"
	"time"

	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// client-go's standby polls, so it can lose two seconds at each end of a Lease. It tries at once when it is
// started, and remembers what it saw before. So we watch the Lease, and start it again whenever there is news.
// The watch only decides when to look. Whether the Lease is free is still for client-go to say.

const (
	rewatchInterval = time.Second
	// expirySlack covers the round trip between our seeing a renewal and client-go's.
	expirySlack = 100 * time.Millisecond
)

// campaign runs client-go's election until ctx ends, or the Lease has been won and lost.
func (e *Elector) campaign(ctx context.Context) {
	news := make(chan struct{}, 1)
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	go e.watchLease(watching, news)
	go func() {
		select {
		case <-e.elected:
			stopWatching()
		case <-watching.Done():
		}
	}()
	// Each start would log that it is trying, so client-go's lines become debug ones, apart from its errors.
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).V(4))
	for ctx.Err() == nil && !e.lock.won() {
		attempt, stop := context.WithCancel(ctx)
		go func() {
			select {
			case <-news:
				e.lock.unlessWon(stop)
			case <-attempt.Done():
			}
		}()
		e.elector.Run(attempt)
		stop()
	}
}

// watchLease sends news when another replica renews or releases the Lease, and when its last renewal expires.
func (e *Elector) watchLease(ctx context.Context, news chan<- struct{}) {
	tell := func() {
		select {
		case news <- struct{}{}:
		default:
		}
	}
	expiry := time.AfterFunc(time.Hour, tell)
	defer expiry.Stop()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var last coordinationv1.LeaseSpec
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		err := e.watchOnce(ctx, func(spec coordinationv1.LeaseSpec) {
			holder := ptr.Deref(spec.HolderIdentity, "")
			// Each new watch begins with the Lease as it is.
			repeated := spec.RenewTime.Equal(last.RenewTime) && holder == ptr.Deref(last.HolderIdentity, "")
			last = spec
			if !repeated && holder != e.lock.Identity() {
				expiry.Reset(time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0))*time.Second + expirySlack)
				tell()
			}
		})
		if apierrors.IsForbidden(err) {
			e.log.Info("The Lease cannot be watched, so it is polled. Allow watch on it for a quicker failover", zap.Error(err))
			giveUp()
		}
	}, rewatchInterval)
}

func (e *Elector) watchOnce(ctx context.Context, seen func(coordinationv1.LeaseSpec)) error {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, e.leaseName)
	watcher, err := e.leases.Watch(ctx, metav1.ListOptions{FieldSelector: byName.String()})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	defer context.AfterFunc(ctx, watcher.Stop)()
	for event := range watcher.ResultChan() {
		if lease, isLease := event.Object.(*coordinationv1.Lease); isLease {
			seen(lease.Spec)
		}
	}
	return nil
}
