package emulator

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
)

// Fault makes matching calls go wrong. A call meets only the oldest fault that
// matches it, and all of that fault's effects.
type Fault struct {
	// These select calls, and may be globs such as "instances.*". Empty matches
	// all. Location is a zone, a region or "global"; a list has no Name.
	Method, Project, Location, Name string
	// WritesOnly spares reads, and the waits for operations.
	WritesOnly bool
	// Skip lets this many matching calls through first.
	Skip int
	// Count is how many calls to affect. Zero means until cleared.
	Count int

	// Status refuses the call with this HTTP status and with Reason, which
	// defaults to GCE's usual one. With OperationError it is the operation's.
	Status int
	Reason string
	// Message replaces the text of the error.
	Message string
	// Throttle refuses the call as if its quota were spent.
	Throttle bool
	// ThrottleFilter refuses a filtered list as if the overhead quota were
	// spent. The fault then matches no other call.
	ThrottleFilter bool

	// Delay holds the call before it is handled.
	Delay time.Duration
	// Hang holds the call until the client gives up or the fault is cleared.
	Hang bool
	// DelayReply holds the reply, which is then stale.
	DelayReply time.Duration
	// LoseReply handles the call, then drops the connection.
	LoseReply bool

	// OperationError fails a write's operation with this code and no effect.
	OperationError string
	// DelayOperation lengthens a write's operation.
	DelayOperation time.Duration
	// ReturnEarly makes an operation's wait return at once, finished or not.
	ReturnEarly bool

	// Warning is a code to put on a list page, such as "UNREACHABLE".
	Warning string
	// Partial loses the last half of a page, rounded up, under Warning or else
	// PARTIAL_SUCCESS.
	Partial bool
	// EmptyPage serves no items, and a token that carries on with nothing lost.
	EmptyPage bool
	// Unreachable is a glob of the zones and regions that an aggregated list cannot
	// read. The list names them if it has returnPartialSuccess, and else is a 503.
	Unreachable string
}

// FaultID names an injected fault.
type FaultID int

type activeFault struct {
	Fault
	id      FaultID
	seen    int
	fired   int
	cleared chan struct{}
}

// Inject adds a fault.
func (e *Emulator) Inject(f Fault) FaultID {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastFault++
	e.faults = append(e.faults, &activeFault{Fault: f, id: e.lastFault, cleared: make(chan struct{})})
	return e.lastFault
}

// ClearFaults removes the given faults, or all if none is given, and lets the
// calls that hang on them go on.
func (e *Emulator) ClearFaults(ids ...FaultID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.faults = slices.DeleteFunc(e.faults, func(f *activeFault) bool {
		if len(ids) > 0 && !slices.Contains(ids, f.id) {
			return false
		}
		close(f.cleared)
		return true
	})
}

// Fired returns how many calls a fault has affected. It is zero once the fault has been cleared.
func (e *Emulator) Fired(id FaultID) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.faults {
		if f.id == id {
			return f.fired
		}
	}
	return 0
}

// takeFault returns the fault that c meets, or the zero fault.
func (e *Emulator) takeFault(c *call) activeFault {
	for _, f := range e.faults {
		if !f.matches(c) {
			continue
		}
		if f.seen++; f.seen > f.Skip && (f.Count == 0 || f.seen <= f.Skip+f.Count) {
			f.fired++
			return *f
		}
	}
	return activeFault{}
}

func (f Fault) matches(c *call) bool {
	const pubSub = "subscriptions."
	return strings.HasPrefix(f.Method, pubSub) == strings.HasPrefix(c.route.id, pubSub) &&
		glob(f.Method, c.route.id) && glob(f.Project, c.key.project) &&
		glob(f.Location, c.key.location) && glob(f.Name, c.key.name) &&
		(!f.WritesOnly || c.route.class == writeCall) &&
		(!f.ThrottleFilter || c.query.Get("filter") != "")
}

func glob(pattern, s string) bool {
	matched, _ := path.Match(pattern, s)
	return matched || pattern == ""
}

func (e *Emulator) faultError(c *call) error {
	f := c.fault
	switch {
	case f.ThrottleFilter:
		return e.throttled(filterBucket(c.key.place))
	case f.Status == 0 || f.OperationError != "":
		return nil
	}
	usual := map[int]string{
		http.StatusBadRequest: "invalid", http.StatusUnauthorized: "authError", http.StatusForbidden: "forbidden",
		http.StatusNotFound: "notFound", http.StatusConflict: "alreadyExists",
		http.StatusPreconditionFailed: "conditionNotMet", http.StatusTooManyRequests: throttledReason,
	}
	return refuse(f.Status, cmp.Or(f.Reason, usual[f.Status], "backendError"), "", f.message())
}

func (f Fault) operationError() *apiError {
	usual := map[string]int{
		"RESOURCE_NOT_FOUND": http.StatusNotFound, "RESOURCE_ALREADY_EXISTS": http.StatusConflict,
		"QUOTA_EXCEEDED": http.StatusForbidden, "PERMISSIONS_ERROR": http.StatusForbidden,
		"RESOURCE_OPERATION_RATE_EXCEEDED": http.StatusForbidden, "INTERNAL_ERROR": http.StatusServiceUnavailable,
	}
	return refuse(cmp.Or(f.Status, usual[f.OperationError], http.StatusBadRequest), "", f.OperationError, f.message())
}

func (f Fault) message() string { return cmp.Or(f.Message, "The emulator injected this error.") }

func (f Fault) warning() string {
	if f.Partial {
		return cmp.Or(f.Warning, "PARTIAL_SUCCESS")
	}
	return f.Warning
}
