package lbhosts

import (
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// longestRace is how long a failure may pass for a lost race.
	longestRace = time.Minute
	// longestBlip is how long a failure may last before it reaches the conditions of Services.
	longestBlip = 30 * time.Second
)

// failures tells Services of the failed writes that the next look does not settle.
type failures struct {
	board    *warnings.Board[item]
	problems *hosts.Problems

	mu    sync.Mutex
	since map[item]time.Time
}

func newFailures(events record.EventRecorder, problems *hosts.Problems) *failures {
	return &failures{board: warnings.NewBoard[item](events), problems: problems, since: map[item]time.Time{}}
}

func (f *failures) report(it item, service *corev1.Service, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, failing := f.since[it]; !failing {
		f.since[it] = time.Now()
	}
	lasted := time.Since(f.since[it])
	if lostRace(err) && lasted <= longestRace {
		return
	}
	f.board.Set(it, service, warnings.Warning{Reason: reasons.UpdateLoadBalancerFailed, Message: err.Error()})
	if settings.IsContradiction(err) {
		f.problems.Set(it.String(), it.problem(settings.Reason, err.Error()))
	} else if lasted >= longestBlip {
		f.problems.Set(it.String(), it.problem(reasons.GCEError, err.Error()))
	}
}

func (f *failures) clear(it item) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.since, it)
	f.board.Clear(it)
	f.problems.Set(it.String(), hosts.Problem{})
}

// lostRace reports whether GCE had moved on from what we had read. A resource is busy while it is being deleted.
func lostRace(err error) bool {
	return errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrAlreadyMember) || errors.Is(err, gce.ErrBusy)
}
