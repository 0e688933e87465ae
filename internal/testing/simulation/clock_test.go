package simulation

import (
	"slices"
	"testing/synctest"
	"time"
)

// appointment is something that a step has left for later, such as a kubelet's start.
type appointment struct {
	due time.Time
	do  func()
}

// after has pass call f when its time has come. So f runs as a step does, and never beside one.
func (w *world) after(d time.Duration, f func()) {
	w.agenda = append(w.agenda, appointment{time.Now().Add(d), f})
	slices.SortStableFunc(w.agenda, func(a, b appointment) int { return a.due.Compare(b.due) })
}

// pass lets time go by, keeps the appointments, and checks the state.
func (w *world) pass(d time.Duration) {
	end := time.Now().Add(d)
	for len(w.agenda) > 0 && !w.agenda[0].due.After(end) && !w.T.Failed() {
		next := w.agenda[0]
		w.agenda = w.agenda[1:]
		w.sleepUntil(next.due)
		next.do()
	}
	w.sleepUntil(end)
	w.locked(w.checkState)
	if w.T.Failed() {
		w.T.FailNow()
	}
}

// sleepUntil replaces a leader that crashes meanwhile, and returns with everything at rest.
func (w *world) sleepUntil(end time.Time) {
	for {
		select {
		case <-time.After(time.Until(end)):
			synctest.Wait()
			if len(w.crashed) == 0 {
				return
			}
		case <-w.crashed:
			w.failOver(w.faults.downtime)
		}
	}
}

// idle reports whether every operation so far has ended, and its outcome has had time to be acted on.
func (w *world) idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A standby's stalled watches outlast the other faults, and it may lead by now.
	watching := time.Since(w.unreachableUntil) > time.Second
	return watching && len(w.agenda) == 0 && time.Since(w.lastWrite) > w.slowestOperation()+w.longestDraining()+w.stretch(3*time.Second)
}
