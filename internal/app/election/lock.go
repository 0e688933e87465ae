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

// lock notices at once that another replica has taken our Lease. client-go alone
// would go on leading until its renew deadline. One goroutine uses it at a time, apart from unlessWon.
type lock struct {
	resourcelock.Interface
	fence *fence
	// attempted means that we may hold the Lease: even a write that returned an error may have been applied.
	attempted bool
	// held is the last record that we wrote, if any. writing is full during a write, for the sake of unlessWon.
	held      *resourcelock.LeaderElectionRecord
	writing   chan struct{}
	lost      bool
	newHolder chan string
}

func newLock(lease resourcelock.Interface, fence *fence) *lock {
	return &lock{Interface: lease, fence: fence, writing: make(chan struct{}, 1), newHolder: make(chan string, 1)}
}

// Get fails once the Lease is lost, so that client-go cannot take it again and
// carry on a term whose cache and plans predate another leader's writes.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil || !l.changedHands(record) {
		return record, raw, err
	}
	l.lost = true
	l.fence.close()
	select {
	case l.newHolder <- cmp.Or(record.HolderIdentity, "a replica that has since released it"):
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
	// client-go renews without reading first. Our last Get stored the new holder's
	// resource version, so this write would succeed and take the Lease back.
	if l.lost {
		return ErrLost
	}
	l.writing <- struct{}{}
	defer func() { <-l.writing }()
	if err := ctx.Err(); err != nil {
		return err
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

func (l *lock) won() bool { return l.held != nil }

// unlessWon calls stop unless we have won the Lease. It waits for the outcome of a write that is under way.
func (l *lock) unlessWon(stop func()) {
	l.writing <- struct{}{}
	defer func() { <-l.writing }()
	if !l.won() {
		stop()
	}
}

// release clears the holder if it is us, so that a standby need not wait.
func (l *lock) release(ctx context.Context) error {
	l.fence.close()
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
