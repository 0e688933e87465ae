// Package writelog accounts for every write to GCE in one form: what was written, for which object, and why.
// A write that undoes somebody else's edit is also an Event on that object, and is counted.
package writelog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// The causes that several controllers have. The load-balancer planner adds some of its own.
const (
	CauseEdit  = "edit"
	CauseDrift = "drift"
	CauseHosts = "hosts"
)

// maxLogged keeps a line short when a list has thousands of items.
const maxLogged = 50

// Write is one write to GCE.
type Write struct {
	// Object is what the resource is for, or nil. For a shared resource it is one of the users.
	Object   patch.Object
	Action   string
	Resource gce.Ref
	Cause    string
	Changes  []gce.FieldChange
	// Undoes holds the changes that undo an outside edit. Recreates means that somebody had deleted the resource.
	Undoes    []gce.FieldChange
	Recreates bool
}

// Log belongs to one controller.
type Log struct {
	log     *zap.Logger
	events  record.EventRecorder
	repairs *prometheus.CounterVec
}

// New returns the Log of the named controller. Each name may be used once in a process.
// kinds are those whose count of repairs starts at zero, so that a query sees the first repair as a rise.
func New(env controllers.Env, controller string, kinds ...gce.Kind) *Log {
	repairs := promauto.With(env.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name:        "gce_reconciler_drift_repairs_total",
		Help:        "Writes that undid somebody else's edit or deletion of a GCE resource.",
		ConstLabels: prometheus.Labels{"controller": controller},
	}, []string{"kind"})
	for _, kind := range kinds {
		repairs.WithLabelValues(string(kind))
	}
	return &Log{log: env.Log.Named(controller), events: env.Events, repairs: repairs}
}

// StopsTraffic says, before a write is sent, that it will stop traffic.
func (l *Log) StopsTraffic(w Write) { l.log.Warn("The next write to GCE stops traffic", w.fields()...) }

// Record accounts for a write that has ended.
func (l *Log) Record(w Write, err error) {
	switch {
	case errors.Is(err, context.Canceled):
		l.log.Info("Stopped waiting for a write to GCE", w.fields()...)
		return
	case err != nil:
		l.log.Warn("A write to GCE failed", append(w.fields(), zap.Error(err))...)
		return
	}
	l.log.Info("Wrote to GCE", w.fields()...)
	if !w.Recreates && len(w.Undoes) == 0 {
		return
	}
	l.repairs.WithLabelValues(string(w.Resource.Kind)).Inc()
	if w.Object != nil {
		l.events.Event(w.Object, corev1.EventTypeWarning, reasons.DriftRepaired, w.describeRepair())
	}
}

func (w Write) describeRepair() string {
	if w.Recreates {
		return fmt.Sprintf("%s was missing from GCE, and has been created again", w.Resource)
	}
	return fmt.Sprintf("%s was edited in GCE, and the repair changes %s", w.Resource, Describe(w.Undoes))
}

// Describe spells changes for an Event.
func Describe(changes []gce.FieldChange) string {
	var texts []string
	for _, change := range changes {
		texts = append(texts, prose.Change(change.Name, change.From, change.To))
	}
	return strings.Join(texts, ", and ")
}

func (w Write) fields() []zap.Field {
	object, changes := "", []string{}
	if w.Object != nil {
		// A typed object does not know its kind.
		object = strings.ToLower(reflect.TypeOf(w.Object).Elem().Name()) + "/" + cache.MetaObjectToName(w.Object).String()
	}
	for _, c := range w.Changes {
		changes = append(changes, fmt.Sprintf("%s: [%s] -> [%s]", c.Name, prose.Some(c.From, maxLogged), prose.Some(c.To, maxLogged)))
	}
	return []zap.Field{
		zap.String("object", object), zap.String("action", w.Action), zap.Stringer("resource", w.Resource),
		zap.String("location", w.Resource.Location()), zap.String("cause", w.Cause), zap.Strings("changes", changes),
	}
}

// Added returns the changes of a resource's creation.
func Added(resource gce.Resource) (changes []gce.FieldChange) {
	for _, field := range gce.Fields(resource) {
		if strings.Join(field.Values, "") != "" && field.Name != "description" {
			changes = append(changes, gce.FieldChange{Name: field.Name, To: field.Values})
		}
	}
	return changes
}

// Removed returns the changes of a resource's deletion.
func Removed(resource gce.Resource) []gce.FieldChange {
	changes := Added(resource)
	for i, change := range changes {
		changes[i].From, changes[i].To = change.To, nil
	}
	return changes
}
