package election

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// lock reports at once when someone else has had a Lease that we held. client-go
// would go on leading until its renew deadline. One goroutine uses it at a time.
type lock struct {
	resourcelock.Interface
	fence *fence
	// attempted covers a write that was cut short but may have landed.
	attempted bool
	// held is the last record that we wrote, if any.
	held    *resourcelock.LeaderElectionRecord
	lost    bool
	usurper chan string
}

func newLock(lease resourcelock.Interface, fence *fence) *lock {
	return &lock{Interface: lease, fence: fence, usurper: make(chan string, 1)}
}

// Get fails once the Lease is lost, so that client-go cannot take it again and
// carry on a term whose cache and plans predate another leader's writes.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil || !l.changedHands(record) {
		return record, raw, err
	}
	l.lost = true
	l.fence.shut()
	select {
	case l.usurper <- cmp.Or(record.HolderIdentity, "a replica that has since released it"):
	default:
	}
	return nil, nil, ErrLost
}

func (l *lock) changedHands(record *resourcelock.LeaderElectionRecord) bool {
	if l.held == nil || record.HolderIdentity == l.Identity() {
		return false
	}
	return record.HolderIdentity != "" || record.LeaderTransitions != l.held.LeaderTransitions
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// client-go renews without reading, and the last read left it the usurper's resource version.
	if l.lost {
		return ErrLost
	}
	l.attempted = true
	sent := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.held = &record
	l.fence.renew(sent)
	return nil
}

// release clears the holder if it is us, so that a standby need not wait.
func (l *lock) release(ctx context.Context) error {
	l.fence.shut()
	if !l.attempted {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.Interface.Get(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		now := metav1.Now()
		return l.Interface.Update(ctx, resourcelock.LeaderElectionRecord{
			LeaderTransitions:    record.LeaderTransitions,
			LeaseDurationSeconds: 1,
			AcquireTime:          now,
			RenewTime:            now,
		})
	})
}
