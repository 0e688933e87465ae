package emulator

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const maxBodyBytes = 4 << 20

// errDropped ends a call with a closed connection and no reply.
var errDropped = errors.New("connection dropped")

// call is one request to the Compute API.
type call struct {
	ctx   context.Context
	route route
	key   key
	path  string
	query url.Values
	body  []byte
	mask  mask
	fault Fault
	// answers is a copy, for the handlers that run without the emulator's lock.
	answers Answers

	items    int    // set by a list
	targetID uint64 // set by a write's plan
	accepted bool   // set once a write has an operation of its own

	// A write's plan may set these.
	warnings []*compute.OperationWarnings
	// partialFailure fails the operation, although its effect is applied.
	partialFailure error
	// showUnready lists what an insert is making, until hide is called.
	showUnready func() (hide func())
	// drain is set by a detach, and runs as that is accepted. drained holds the attachments that it removes.
	drain   func() (lasts time.Duration, end func())
	drained []uint64
}

type handler func(*call) ([]byte, error)

func (e *Emulator) serve(rt route, h handler) {
	e.routes = append(e.routes, rt)
	e.mux.HandleFunc(rt.verb+" "+apiPath+rt.path(), func(w http.ResponseWriter, r *http.Request) {
		e.serveCall(w, r, rt, h)
	})
}

func (e *Emulator) serveUnknownMethod(w http.ResponseWriter, r *http.Request) {
	// Not a 404, which a client would take for a missing resource.
	refusal := refuse(http.StatusNotImplemented, "notImplemented", "", "The emulator does not serve "+r.Method+" "+r.URL.Path)
	e.beginCall()
	e.endCall(Call{Time: time.Now(), Method: "unknown", Name: r.URL.Path, Status: refusal.status, Reason: refusal.reason}, readCall)
	writeJSON(w, r, refusal.status, refusal.body())
}

func (e *Emulator) serveCall(w http.ResponseWriter, r *http.Request, rt route, h handler) {
	e.beginCall()
	c, err := e.readCall(w, r, rt)
	entry := Call{
		Time: time.Now(), Method: rt.id, Project: c.key.project, Location: c.key.location, Name: c.key.name,
		Filter: c.query.Get("filter"), Fields: c.query.Get("fields"), RequestID: c.query.Get("requestId"),
	}
	var body []byte
	if err = cmp.Or(err, e.authenticate(r)); err == nil {
		body, err = e.answer(c, h)
	}
	switch {
	case errors.Is(err, errDropped):
		e.endCall(entry, rt.class)
		panic(http.ErrAbortHandler)
	case err != nil:
		refusal := asAPIError(err)
		entry.Status, entry.Reason, body = refusal.status, refusal.reason, refusal.body()
	default:
		entry.Status, entry.Items = http.StatusOK, c.items
	}
	entry.Bytes = len(body)
	// Counted first, so that a client that has its reply finds it in the counts.
	e.endCall(entry, rt.class)
	writeJSON(w, r, entry.Status, body)
}

func (e *Emulator) readCall(w http.ResponseWriter, r *http.Request, rt route) (*call, error) {
	c := &call{ctx: r.Context(), route: rt, path: r.URL.Path, query: r.URL.Query()}
	project, _ := e.cfg.findProject(r.PathValue("project"))
	c.key = newPlace(cmp.Or(project, r.PathValue("project")), rt.scope, r.PathValue("location")).key(rt.collection, r.PathValue("name"))
	var err error
	if c.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		return c, badRequest("badRequest", "", "Cannot read the request, which may hold 4 MiB: "+err.Error())
	}
	// GCE takes links under the address that it was called at, which some clients build them from.
	c.body = bytes.ReplaceAll(c.body, []byte("http://"+r.Host+apiPath), []byte(LinkPrefix))
	// An insert names its target in the body; a bad body is refused later.
	var inserted struct{ Name string }
	if c.key.name == "" && json.Unmarshal(c.body, &inserted) == nil {
		c.key.name = inserted.Name
	}
	return c, nil
}

// answer wraps a call's handling in latency and any fault.
func (e *Emulator) answer(c *call, h handler) ([]byte, error) {
	e.mu.Lock()
	before, after := e.timing.ofCall(c)
	perItem, fault := e.timing.PerItem, e.takeFault(c)
	c.fault, c.answers = fault.Fault, e.answers
	e.mu.Unlock()
	if !e.sleep(c.ctx, before+fault.Delay) || fault.Hang && !e.await(c.ctx, fault.cleared) {
		return nil, errDropped
	}
	if err := e.admit(c); err != nil {
		return nil, err
	}
	body, err := h(c)
	if !e.sleep(c.ctx, after+time.Duration(c.items)*perItem+fault.DelayReply) || fault.LoseReply {
		return nil, errDropped
	}
	return body, err
}

// admit makes the checks that all methods share, and parses the mask.
func (e *Emulator) admit(c *call) error {
	if err := cmp.Or(e.cfg.checkPlace(c.key.place), e.faultError(c)); err != nil {
		return err
	}
	if err := e.chargeCall(c); err != nil {
		return err
	}
	if err := e.authorize(c); err != nil {
		return err
	}
	standard := []string{"alt", "fields", "prettyPrint", "quotaUser"}
	for name := range c.query {
		if !slices.Contains(standard, name) && !slices.Contains(c.route.parameters, name) {
			return badRequest("invalidParameter", "", "Unknown query parameter '"+name+"'.")
		}
	}
	var err error
	c.mask, err = parseMask(c.query.Get("fields"), c.route.response)
	return err
}

// sleep reports false if the client left, or the emulator closed, first.
func (e *Emulator) sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	elapsed := make(chan struct{})
	defer time.AfterFunc(d, func() { close(elapsed) }).Stop()
	return e.await(ctx, elapsed)
}

func (e *Emulator) await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
	case <-e.closed:
	}
	return false
}

// A compressor costs about a megabyte to make.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return w
}}

// writeJSON ignores write errors: they mean that the client has gone.
func writeJSON(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") || !strings.Contains(r.UserAgent(), "gzip") {
		w.WriteHeader(status)
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(w)
	_, _ = compressor.Write(body)
	_ = compressor.Close()
}
