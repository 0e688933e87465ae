package simulation

import (
	"context"
	"net/http"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/app"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// process is one replica, and its connection to GCE. The world's mu guards it.
type process struct {
	*testbed.Process
	w *world
	// began and died bound its term as the leader.
	began, died time.Time

	// acting means that it has caught up with Kubernetes, and has called GCE.
	acting        bool
	nodeDeletions int
	// unanswered holds the requestId of each write whose first reply never came.
	unanswered map[string]string
	attempts   map[string]int
	// throttled holds the last call on each quota that GCE told to wait.
	throttled map[quota]span
}

type span struct{ from, to time.Time }

func (p *process) dead() bool { return !p.died.IsZero() }

// startProcess starts a standby with the settings of the moment.
func (w *world) startProcess() *process {
	p := &process{w: w, unanswered: map[string]string{}, attempts: map[string]int{}, throttled: map[quota]span{}}
	given := w.settings
	w.ClientOptions.HTTPClient = &http.Client{Transport: p}
	w.CacheOptions, w.Cluster = gcecache.Options{InstancePrefix: given.conf.InstancePrefix}, given.cluster()
	if w.events {
		w.CacheOptions.EventsSubscription = w.GCE.Config().Subscription()
	}
	p.Process = w.StartStandby(func(env controllers.Env) (func(context.Context) error, error) {
		return app.Wire(given.flags, &given.conf, env)
	})
	return p
}

// elect makes the standby the leader, or a new process if there is no standby.
func (w *world) elect() {
	p := w.next
	if p == nil {
		p = w.startProcess()
	}
	w.locked(func() {
		w.leader, p.began = p, time.Now()
		// A rival may yet find the last leader's last write.
		w.disturb(time.Second)
	})
	p.Lead()
	if w.standby {
		w.next = w.startProcess()
	}
}

func (w *world) stopLeader() {
	w.locked(func() {
		w.leader.died = time.Now()
		w.abandonUnmarked()
	})
	w.leader.Stop()
}

func (w *world) failOver(downtime time.Duration) {
	w.note("the leader stops, and the next takes over after %s", downtime)
	w.stopLeader()
	time.Sleep(downtime)
	w.elect()
}

// redeploy replaces every replica with one that has these settings.
func (w *world) redeploy(with settings) {
	if w.next != nil {
		w.next.Stop()
	}
	w.settings, w.next = with, nil
	w.failOver(0)
}

func (w *world) planCrash() {
	writes, downtime := 1+w.random.IntN(5), pick(w, 0, 0, 2*time.Second, 15*time.Second)
	w.note("the leader will crash after %d more writes", writes)
	w.locked(func() { w.faults.writesToCrash, w.faults.downtime = writes, downtime })
}

// countWrite kills the leader if this is the write that it was to crash at. It needs mu.
func (w *world) countWrite() {
	w.lastWrite = time.Now()
	if w.faults.writesToCrash--; w.faults.writesToCrash == 0 && !w.leader.dead() {
		w.leader.died = time.Now()
		w.crashed <- struct{}{}
	}
}

// stallStandby has the standby miss the next steps, and take over before it has heard of them.
func (w *world) stallStandby() {
	standby, d := w.next, w.stretch(10*time.Second+w.upTo(50*time.Second))
	resources := pick(w, watched, watched, []string{"nodes"}, []string{"services"})
	takeover := d/2 + w.upTo(d/2)
	if standby == nil {
		return
	}
	w.note("for %.1f s, the standby hears nothing of %v", d.Seconds(), resources)
	w.locked(func() { w.cutOff(d) })
	for _, resource := range resources {
		standby.StallWatches(resource, d)
	}
	w.after(takeover, func() {
		if w.next == standby {
			w.failOver(0)
		}
	})
}
