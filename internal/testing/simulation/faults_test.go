package simulation

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const (
	// operationDelay is what a fault adds to an operation.
	operationDelay = 11 * time.Second
	// listLag is within the 15 s for which a new Node is safe from a search that misses its VM.
	listLag = 8 * time.Second
)

// faults are those in force that the emulator does not keep.
type faults struct {
	writesToCrash int
	downtime      time.Duration
	laggingUntil  time.Time
	ended         time.Time
	// apiError meets the next apiErrors writes to Kubernetes.
	apiError  error
	apiErrors int
}

var watched = []string{"nodes", "services", "persistentvolumes", "nodegroups", "endpointslices"}

type effect struct {
	name  string
	fault emulator.Fault
}

var (
	anyCallEffects = []effect{
		{"a 503", emulator.Fault{Status: http.StatusServiceUnavailable}},
		{"a 500", emulator.Fault{Status: http.StatusInternalServerError}},
		{"throttling", emulator.Fault{Throttle: true}},
		{"a timeout", emulator.Fault{Hang: true}},
		{"a lost reply", emulator.Fault{LoseReply: true}},
		{"a late reply", emulator.Fault{DelayReply: 6 * time.Second}},
	}
	writeEffects = []effect{
		{"a failed operation", emulator.Fault{WritesOnly: true, OperationError: "INTERNAL_ERROR"}},
		{"a full quota", emulator.Fault{WritesOnly: true, OperationError: "QUOTA_EXCEEDED"}},
		{"a slow operation", emulator.Fault{WritesOnly: true, DelayOperation: operationDelay}},
		{"a lost reply to a write", emulator.Fault{WritesOnly: true, LoseReply: true}},
	}
	listEffects = []effect{
		{"a partial list", emulator.Fault{Method: "*.list", Partial: true}},
		{"an unreachable list", emulator.Fault{Method: "instances.list", Partial: true, Warning: "UNREACHABLE"}},
		{"an empty page", emulator.Fault{Method: "*.list", EmptyPage: true, Count: 3}},
	}
	methods = []string{
		"*", "*", "*", "*", "instances.*", "*.list", "*.insert", "*.delete", "*Operations.wait",
		"forwardingRules.*", "addresses.*", "firewalls.*", "targetPools.*", "routes.*", "instanceGroup*", "networkEndpointGroups.*",
	}
)

func (w *world) breakGCE() {
	e := pick(w, pick(w, anyCallEffects, anyCallEffects, writeEffects, listEffects)...)
	if method := pick(w, methods...); e.fault.Method == "" {
		e.fault.Method = method
	}
	if count := pick(w, 0, 0, 1, 5); e.fault.Count == 0 {
		e.fault.Count = count
	}
	w.inject(fmt.Sprintf("%s meets %s (count %d)", e.fault.Method, e.name, e.fault.Count), e.fault, w.stretch(w.upTo(30*time.Second)))
}

func (w *world) killZone() {
	e := pick(w, anyCallEffects[0], anyCallEffects[3])
	e.fault.Location = pick(w, zones...)
	w.inject(e.fault.Location+" answers with "+e.name, e.fault, w.upTo(2*time.Minute))
}

func (w *world) inject(what string, fault emulator.Fault, d time.Duration) {
	w.note("for %.1f s, %s", d.Seconds(), what)
	w.locked(func() { w.disturb(d + w.slowestOperation()) })
	id := w.GCE.Inject(fault)
	time.AfterFunc(d, func() { w.GCE.ClearFaults(id) })
}

func (w *world) lagLists() {
	d := w.upTo(time.Minute)
	w.note("for %.1f s, lists lack what is new", d.Seconds())
	w.locked(func() { w.faults.laggingUntil = time.Now().Add(d) })
}

func (w *world) stallInformer() {
	resource, d := pick(w, append([]string{"nodes", "services"}, watched...)...), w.upTo(30*time.Second)
	w.note("for %.1f s, the informer of %s is stale", d.Seconds(), resource)
	w.locked(func() {
		w.disturb(d)
		w.cutOff(d)
	})
	w.StallWatches(resource, d)
}

func (w *world) breakAPIServer() {
	err, count := pick[error](w, testbed.ErrReplyLost, apierrors.NewInternalError(errors.New("injected"))), 1+w.random.IntN(4)
	w.note("%d writes to Kubernetes fail: %v", count, err)
	w.locked(func() { w.faults.apiError, w.faults.apiErrors = err, count })
}

// endFaults also sees to a lasting host with a tag, without which no load balancer can converge.
func (w *world) endFaults() {
	w.note("the faults end")
	w.GCE.ClearFaults()
	w.GCE.SetLogSink(emulator.LogSink{On: w.events})
	w.endRefusals()
	w.locked(func() { w.faults = faults{ended: time.Now()} })
	for _, resource := range watched {
		w.StallWatches(resource, 0)
	}
	w.Must(w.GCE.SetCapacity(emulator.Capacity{Location: zoneA, Group: groupName, VMs: emulator.NoQuota}))
	lasting := func(name string) bool { return !inGroup(name) && !strings.HasPrefix(name, "bare") }
	if !slices.ContainsFunc(w.hosts(""), lasting) {
		w.ensureMachine("pool-last")
	}
}
