package lbhosts

import (
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// longestRace is how long a failure may pass for a lost race.
const longestRace = time.Minute

// failures tells a Service of the failed writes that the next look does not settle.
type failures struct {
	board *warnings.Board[item]

	mu    sync.Mutex
	since map[item]time.Time
}

func newFailures(events record.EventRecorder) *failures {
	return &failures{board: warnings.NewBoard[item](events), since: map[item]time.Time{}}
}

func (f *failures) report(it item, service *corev1.Service, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, failing := f.since[it]; !failing {
		f.since[it] = time.Now()
	}
	if !lostRace(err) || time.Since(f.since[it]) > longestRace {
		f.board.Set(it, service, warnings.Warning{Reason: "UpdateLoadBalancerFailed", Message: err.Error()})
	}
}

func (f *failures) clear(it item) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.since, it)
	f.board.Clear(it)
}

// lostRace reports whether GCE had moved on from what we had read. A resource is busy while it is being deleted.
func lostRace(err error) bool {
	return errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrAlreadyMember) || errors.Is(err, gce.ErrBusy)
}
