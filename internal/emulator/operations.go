package emulator

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	compute "google.golang.org/api/compute/v1"
)

const (
	maxWait            = 2 * time.Minute
	operationRetention = time.Hour
)

// plan checks a write against the present state, under the emulator's lock, and
// returns its effect. It runs when the write arrives, where an error is the
// reply, and again when the operation ends, where an error fails the operation.
type plan func(*call) (apply func(), err error)

type operation struct {
	key     key
	request requestKey
	state   *compute.Operation // replaced, never changed
	timer   *time.Timer
	// refusal is what was wrong with the write on arrival, if that was not the reply.
	refusal error
	// hideUnready stops listing what the operation is inserting, and endDrain ends the drain of a detach.
	hideUnready, endDrain func()
	// replyWaits makes the write's reply say DONE.
	replyWaits bool
	done       chan struct{}
	ended      time.Time
}

type requestKey struct{ project, id string }

type operationLog struct {
	byKey     map[key]*operation
	byRequest map[requestKey]*operation
	finished  []*operation // oldest first
	running   map[key]int  // by target
	abandoned bool
}

func newOperationLog() operationLog {
	return operationLog{byKey: map[key]*operation{}, byRequest: map[requestKey]*operation{}, running: map[key]int{}}
}

// records returns the operations of a zone, a region or the global scope, by name.
func (l *operationLog) records(p place) (records []*record[compute.Operation]) {
	l.expire()
	for k, op := range l.byKey {
		if k.place == p {
			records = append(records, &record[compute.Operation]{name: k.name, serial: op.state.Id, value: op.state})
		}
	}
	slices.SortFunc(records, byName)
	return records
}

func (l *operationLog) expire() {
	for len(l.finished) > 0 && time.Since(l.finished[0].ended) > operationRetention {
		op := l.finished[0]
		delete(l.byKey, op.key)
		if l.byRequest[op.request] == op {
			delete(l.byRequest, op.request)
		}
		l.finished = l.finished[1:]
	}
}

func (l *operationLog) abandon() {
	l.abandoned = true
	for _, op := range l.byKey {
		if op.timer != nil {
			op.timer.Stop()
		}
	}
}

func (e *Emulator) startOperation(c *call, p plan) ([]byte, error) {
	request := requestKey{c.key.project, c.query.Get("requestId")}
	if id, err := uuid.Parse(request.id); request.id != "" && (err != nil || id == uuid.Nil) {
		return nil, invalid("requestId", request.id, "Must be a valid, non-zero UUID.")
	}
	e.mu.Lock()
	op, state, err := e.acceptWrite(c, request, p)
	hook := e.onWrite
	e.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if c.accepted && hook != nil {
		hook(Write{Method: c.route.id, Path: c.key.path()})
	}
	if op.replyWaits {
		if !e.await(c.ctx, op.done) {
			return nil, errDropped
		}
		state = op.state // It no longer changes.
	}
	return render(state, c.mask), nil
}

// acceptWrite returns a write's operation, and the state to reply with.
func (e *Emulator) acceptWrite(c *call, request requestKey, p plan) (*operation, *compute.Operation, error) {
	if e.operations.abandoned {
		return nil, nil, errDropped
	}
	e.operations.expire()
	earlier := e.operations.byRequest[request]
	if earlier != nil && (earlier.ended.IsZero() || !e.answers.RequestIDsForgotten) {
		return earlier, earlier.state, nil
	}
	refusal := e.checkArrival(c, p)
	if refusal != nil && (!e.answers.RefusalsInOperation || alwaysDirect(c, refusal)) {
		return nil, nil, refusal
	}
	op := e.newOperation(c, request)
	op.refusal, c.accepted = refusal, true
	// Even an instant operation is reported as running, so clients must wait.
	running := op.state
	e.logOperation(op, c)
	e.schedule(op, c, p)
	return op, running, nil
}

func (e *Emulator) checkArrival(c *call, p plan) error {
	if err := e.checkNoPeering(c); err != nil {
		return err
	}
	// An attach is known to be accepted while a detach runs.
	if e.answers.ConcurrentWritesConflict && e.operations.running[c.key] > 0 && !strings.HasSuffix(c.route.id, ".attachNetworkEndpoints") {
		return notReady(c.key)
	}
	_, err := p(c)
	return err
}

// alwaysDirect reports a refusal that leaves GCE nothing to start an operation on.
func alwaysDirect(c *call, refusal error) bool {
	return asAPIError(refusal).reason == "parseError" || refusal.Error() == notFound(c.key.path()).Error()
}

func (e *Emulator) schedule(op *operation, c *call, p plan) {
	d, replyWaits := e.timing.ofOperation(c)
	d += c.fault.DelayOperation
	if op.refusal == nil && c.drain != nil {
		var lasts time.Duration
		lasts, op.endDrain = c.drain()
		d += lasts
	}
	op.replyWaits = d <= quickOperation && (replyWaits || e.answers.QuickWritesReplyDone)
	if op.refusal == nil {
		e.operations.running[c.key]++
	}
	if d <= 0 {
		e.finish(op, c, p)
		return
	}
	if op.refusal == nil && c.showUnready != nil && !e.answers.HiddenUntilReady {
		op.hideUnready = c.showUnready()
	}
	op.timer = time.AfterFunc(d, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.finish(op, c, p)
	})
}

func (e *Emulator) newOperation(c *call, request requestKey) *operation {
	id := e.nextID()
	k := c.key.key("operations", fmt.Sprintf("operation-%d-%x", time.Now().UnixMilli(), id))
	_, method, _ := strings.Cut(c.route.id, ".")
	state := &compute.Operation{
		Kind: "compute#operation", Id: id, Name: k.name, SelfLink: k.link(),
		OperationType: method, TargetLink: c.key.link(), TargetId: c.targetID, ClientOperationId: request.id,
		Status: "RUNNING", InsertTime: timestamp(), StartTime: timestamp(),
	}
	switch k.scope {
	case zonal:
		state.Zone = k.place.link()
	case regional:
		state.Region = k.place.link()
	}
	op := &operation{key: k, request: request, state: state, done: make(chan struct{})}
	e.operations.byKey[k] = op
	if request.id != "" {
		e.operations.byRequest[request] = op
	}
	return op
}

func (e *Emulator) finish(op *operation, c *call, p plan) {
	state := *op.state
	state.Status, state.Progress, state.EndTime = "DONE", 100, timestamp()
	if err := e.apply(op, c, p); err != nil {
		asAPIError(err).failOperation(&state)
	} else {
		state.Warnings = c.warnings
	}
	op.state, op.ended = &state, time.Now()
	e.operations.finished = append(e.operations.finished, op)
	e.logOperation(op, c)
	close(op.done)
}

// apply gives an operation its effect, or returns why it fails.
func (e *Emulator) apply(op *operation, c *call, p plan) error {
	if op.refusal != nil {
		return op.refusal
	}
	e.operations.running[c.key]--
	if e.operations.running[c.key] == 0 {
		delete(e.operations.running, c.key)
	}
	if op.hideUnready != nil {
		op.hideUnready()
	}
	if op.endDrain != nil {
		op.endDrain()
	}
	if c.fault.OperationError != "" {
		return c.fault.operationError()
	}
	effect, err := p(c)
	if err != nil {
		return err
	}
	effect()
	return c.partialFailure
}

func (e *Emulator) serveOperations() {
	for api, s := range map[string]scope{"zoneOperations": zonal, "regionOperations": regional, "globalOperations": global} {
		r := route{scope: s, collection: "operations", class: operationCall, response: reflect.TypeFor[compute.Operation]()}
		r.id, r.verb, r.suffix = api+".get", http.MethodGet, "/{name}"
		e.serve(r, func(c *call) ([]byte, error) { return e.readOperation(c, 0) })
		r.id, r.verb, r.suffix = api+".wait", http.MethodPost, "/{name}/wait"
		e.serve(r, func(c *call) ([]byte, error) { return e.readOperation(c, maxWait) })
		list := route{id: api + ".list", verb: http.MethodGet, scope: s, collection: "operations", class: operationCall}
		e.serve(listRoute[compute.Operation](list), e.listOperations)
	}
}

func (e *Emulator) listOperations(c *call) ([]byte, error) {
	query, err := parseListQuery[compute.Operation](c)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	records := e.operations.records(c.key.place)
	e.mu.Unlock()
	return listPage(e, c, query, "compute#operationList", records)
}

func (e *Emulator) readOperation(c *call, wait time.Duration) ([]byte, error) {
	e.mu.Lock()
	e.operations.expire()
	op, ok := e.operations.byKey[c.key]
	e.mu.Unlock()
	if !ok {
		return nil, notFound(c.key.path())
	}
	if wait > 0 && !c.fault.ReturnEarly {
		ctx, cancel := context.WithTimeout(c.ctx, wait)
		defer cancel()
		if !e.await(ctx, op.done) && c.ctx.Err() != nil {
			return nil, errDropped
		}
	}
	e.mu.Lock()
	state := op.state
	e.mu.Unlock()
	return render(state, c.mask), nil
}
