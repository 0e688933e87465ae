package gcecache

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// failedPullsToStop is how many pulls in a row must fail. Pub/Sub keeps the messages through a short failure.
	failedPullsToStop = 3
	// echoTime is how long the entry about a change may take. Logging delivers 99% within a minute.
	echoTime = 2 * time.Minute
	// earlyEcho is how long before we learn that a write has ended its entry may arrive.
	earlyEcho = 30 * time.Second
)

// eventFlow judges whether audit entries can be relied on to tell of changes. Silence proves nothing, since
// nothing may have changed. So entries count as flowing until pulls fail, or a change that we know of has no entry.
type eventFlow struct {
	project string
	log     *zap.Logger
	// flowing and messages are nil without a subscription.
	flowing  prometheus.Gauge
	messages prometheus.Counter

	mu          sync.Mutex
	failedPulls int
	// pullingSince is zero before the first pull has succeeded, and while pulls fail.
	pullingSince time.Time
	// sinkSince holds since when each project's log sink has seemed to work. The cluster's own is presumed to.
	// Any other, such as that of a Shared VPC's host, must deliver an entry first.
	sinkSince map[string]time.Time
	subjects  map[subject]*subjectState
}

// subject is what a log sink's filter can include or leave out.
type subject struct {
	project string
	kind    gce.Kind
}

type subjectState struct {
	lastHeard time.Time
	// awaited means that an entry is due, and missed that one never came and none has come since.
	awaited, missed bool
}

func newEventFlow(opts Options, log *zap.Logger) *eventFlow {
	f := &eventFlow{
		project: opts.Project, log: log.With(zap.String("subscription", opts.EventsSubscription)),
		sinkSince: map[string]time.Time{opts.Project: time.Now()}, subjects: map[subject]*subjectState{},
	}
	if opts.EventsSubscription != "" {
		f.flowing = promauto.With(opts.Metrics).NewGauge(prometheus.GaugeOpts{
			Name: "gce_reconciler_events_flowing",
			Help: "1 while the leader relies on audit entries for the cluster's project. It exists only with --gce-events-subscription.",
		})
		f.messages = promauto.With(opts.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "gce_reconciler_event_messages_total",
			Help: "Messages taken from the subscription, whether or not they were of use.",
		})
	}
	return f
}

// covers reports whether entries about a subject have flowed from a time until now.
func (f *eventFlow) covers(t subject, since time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	missed := f.subjects[t] != nil && f.subjects[t].missed
	return f.flows(t.project) && !missed && !since.Before(later(f.pullingSince, f.sinkSince[t.project]))
}

func (f *eventFlow) pulled(messages int, err error) {
	f.messages.Add(float64(messages))
	f.update(func() {
		if err == nil && f.pullingSince.IsZero() {
			f.pullingSince = time.Now()
			f.log.Info("Taking audit entries; the refresh slows down")
		}
		if err == nil {
			f.failedPulls = 0
			return
		}
		f.failedPulls++
		if f.failedPulls == failedPullsToStop {
			f.pullingSince = time.Time{}
			f.log.Warn("Audit entries cannot be pulled; refreshing at the usual interval until they can", zap.Error(err))
		}
	})
}

func (f *eventFlow) heard(t subject) {
	f.update(func() {
		state := f.state(t)
		if state.missed || f.sinkSince[t.project].IsZero() {
			f.sinkSince[t.project] = time.Now()
			f.log.Info("Audit entries are arriving", zap.String("project", t.project), zap.String("kind", string(t.kind)))
		}
		*state = subjectState{lastHeard: time.Now()}
	})
}

// expect notes a change that happened after since, and so must bring an entry.
func (f *eventFlow) expect(t subject, since time.Time) {
	if f.flowing == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	state := f.state(t)
	if !f.flows(t.project) || state.awaited || state.missed || !state.lastHeard.Before(since) {
		return
	}
	state.awaited = true
	lastHeard := state.lastHeard
	time.AfterFunc(echoTime, func() {
		f.update(func() {
			if !state.lastHeard.Equal(lastHeard) {
				return
			}
			state.awaited, state.missed = false, true
			delete(f.sinkSince, t.project)
			f.log.Warn("A change has brought no audit entry; refreshing at the usual interval. Check the log sink and its filter",
				zap.String("project", t.project), zap.String("kind", string(t.kind)))
		})
	})
}

func (f *eventFlow) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	if f.flows(f.project) {
		f.flowing.Set(1)
	} else {
		f.flowing.Set(0)
	}
}

// The methods below need the lock.

func (f *eventFlow) flows(project string) bool {
	return !f.pullingSince.IsZero() && !f.sinkSince[project].IsZero()
}

func (f *eventFlow) state(t subject) *subjectState {
	if f.subjects[t] == nil {
		f.subjects[t] = &subjectState{}
	}
	return f.subjects[t]
}
