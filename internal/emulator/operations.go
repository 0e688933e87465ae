package emulator

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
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
	done    chan struct{}
	ended   time.Time
}

type requestKey struct{ project, id string }

type operationLog struct {
	byKey     map[key]*operation
	byRequest map[requestKey]*operation
	finished  []*operation // oldest first
	abandoned bool
}

func (l *operationLog) expire() {
	for len(l.finished) > 0 && time.Since(l.finished[0].ended) > operationRetention {
		delete(l.byKey, l.finished[0].key)
		delete(l.byRequest, l.finished[0].request)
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
	state, err := e.acceptWrite(c, request, p)
	hook := e.onWrite
	e.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if c.accepted && hook != nil {
		hook(Write{Method: c.route.id, Path: c.key.path()})
	}
	return render(state, c.mask), nil
}

func (e *Emulator) acceptWrite(c *call, request requestKey, p plan) (*compute.Operation, error) {
	if e.operations.abandoned {
		return nil, errDropped
	}
	e.operations.expire()
	if earlier, ok := e.operations.byRequest[request]; ok {
		return earlier.state, nil
	}
	if err := e.checkNoPeering(c); err != nil {
		return nil, err
	}
	if _, err := p(c); err != nil {
		return nil, err
	}
	op := e.newOperation(c, request)
	c.accepted = true
	// Even an instant operation is reported as running, so clients must wait.
	running := op.state
	if d := e.latency.Operation + c.fault.DelayOperation; d <= 0 {
		e.finish(op, c, p)
	} else {
		op.timer = time.AfterFunc(d, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.finish(op, c, p)
		})
	}
	return running, nil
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
	apply, err := p(c)
	switch {
	case c.fault.OperationError != "":
		c.fault.operationError().failOperation(&state)
	case err != nil:
		asAPIError(err).failOperation(&state)
	default:
		apply()
		state.Warnings = c.warnings
	}
	op.state, op.ended = &state, time.Now()
	e.operations.finished = append(e.operations.finished, op)
	close(op.done)
}

func (e *Emulator) serveOperations() {
	for api, s := range map[string]scope{"zoneOperations": zonal, "regionOperations": regional, "globalOperations": global} {
		r := route{scope: s, collection: "operations", class: operationCall, response: reflect.TypeFor[compute.Operation]()}
		r.id, r.verb, r.suffix = api+".get", http.MethodGet, "/{name}"
		e.serve(r, func(c *call) ([]byte, error) { return e.readOperation(c, 0) })
		r.id, r.verb, r.suffix = api+".wait", http.MethodPost, "/{name}/wait"
		e.serve(r, func(c *call) ([]byte, error) { return e.readOperation(c, maxWait) })
	}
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
