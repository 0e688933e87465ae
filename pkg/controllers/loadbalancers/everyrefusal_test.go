package loadbalancers_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// refusals are the ways in which GCE fails a write: in its reply or in its operation, for a reason or for none.
var refusals = map[string]emulator.Fault{
	"invalid":          {Status: http.StatusBadRequest},
	"forbidden":        {Status: http.StatusForbidden},
	"policy":           {Status: http.StatusPreconditionFailed, Message: "Constraint constraints/custom.example violated."},
	"quota":            {OperationError: "QUOTA_EXCEEDED"},
	"failed operation": {OperationError: "INTERNAL_ERROR"},
	"unavailable":      {Status: http.StatusServiceUnavailable},
}

// refuser is the connection to GCE. It has one write refused every time that it is sent.
type refuser struct {
	gce *emulator.Emulator
	// turn lets one write through at a time, so that a fault meets the write that it is meant for.
	turn chan struct{}

	// bodies holds the different writes that each method has made to each resource.
	bodies map[string][]string
	sent   []string
	target string
	fault  emulator.Fault
	fired  int
}

func (r *refuser) RoundTrip(request *http.Request) (*http.Response, error) {
	next := r.gce.Client().Transport
	if verb := path.Base(request.URL.Path); request.Method == http.MethodGet || verb == "wait" || strings.HasPrefix(verb, "list") {
		return next.RoundTrip(request)
	}
	body, err := io.ReadAll(cmp.Or[io.ReadCloser](request.Body, http.NoBody))
	if err != nil {
		return nil, err
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	write := r.identify(request, body)
	r.sent = append(r.sent, write)
	if write == r.target {
		id := r.gce.Inject(r.fault)
		defer func() {
			r.fired += r.gce.Fired(id)
			r.gce.ClearFaults(id)
		}()
	}
	return next.RoundTrip(request)
}

// identify gives the same name to a write in each run, whatever IPs and fingerprints it carries.
func (r *refuser) identify(request *http.Request, body []byte) string {
	var resource struct{ Name string }
	_ = json.Unmarshal(body, &resource) // A deletion has no body.
	_, place, _ := strings.Cut(request.URL.Path, "/projects/proj/")
	call := strings.TrimSpace(request.Method + " " + place + " " + resource.Name)
	if !slices.Contains(r.bodies[call], string(body)) {
		r.bodies[call] = append(r.bodies[call], string(body))
	}
	return fmt.Sprint(call, " #", 1+slices.Index(r.bodies[call], string(body)))
}

// locked runs f while no write is being sent.
func (r *refuser) locked(f func()) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	f()
}

// outcome is what a change has come to.
type outcome struct {
	before, after traffic
	// oldIPs and newIPs are the published ones.
	oldIPs, newIPs []string
	sent           []string
	fired          int
}

// of returns the outcome for one IP family. Each has its own rules, so one may be changed while the other is refused.
func (o outcome) of(ipv6 bool) outcome {
	otherPort := func(port, _ string) bool { return strings.Contains(port, "6:") != ipv6 }
	otherIP := func(ip string) bool { return addrOf(ip).Is6() != ipv6 }
	o.before, o.after = maps.Clone(o.before), maps.Clone(o.after)
	maps.DeleteFunc(o.before, otherPort)
	maps.DeleteFunc(o.after, otherPort)
	o.oldIPs, o.newIPs = slices.DeleteFunc(slices.Clone(o.oldIPs), otherIP), slices.DeleteFunc(slices.Clone(o.newIPs), otherIP)
	return o
}

func (o outcome) sameIP() bool { return slices.Equal(o.oldIPs, o.newIPs) }

// runRefused makes a change under the realistic timing, with one of its writes refused unless target is empty.
func (c transition) runRefused(t *testing.T, target string, fault emulator.Fault, judge func(*world, outcome)) {
	fault.WritesOnly = true
	r := &refuser{bodies: map[string][]string{}}
	configure := func(w *world) {
		r.gce, r.turn = w.GCE, make(chan struct{}, 1)
		// Nothing here may depend on a refresh, and refreshes would be most of the cost.
		w.ClientOptions.HTTPClient, w.CacheOptions.Refresh = &http.Client{Transport: r}, 20*time.Minute
	}
	c.prepare(t, configure, func(w *world, ip string) {
		o := outcome{before: w.webTraffic(), oldIPs: strings.Fields(ip)}
		r.locked(func() { r.bodies, r.sent, r.target, r.fault = map[string][]string{}, nil, target, fault })
		w.GCE.SetLatency(emulator.RealisticLatency(uint64(len(c.name))))
		w.become(c.to)
		w.Pass(35 * time.Minute)
		if o.after = w.webTraffic(); w.service("web") != nil {
			o.newIPs = strings.Fields(w.ip("web"))
		}
		r.locked(func() { o.sent, o.fired, r.target = r.sent, r.fired, "" })
		judge(w, o)

		w.GCE.SetLatency(quick)
		w.become(nil)
		w.Pass(6 * time.Minute)
		w.expectCleanEnd()
	})
}

func TestEveryRefusalOfEveryWriteLeavesTheOldOrTheNewSettings(t *testing.T) {
	eachTransition(t, func(t *testing.T, c transition) {
		var usual outcome
		c.runRefused(t, "", emulator.Fault{}, func(_ *world, o outcome) { usual = o })
		if len(usual.sent) == 0 || len(usual.before)+len(usual.after) == 0 {
			t.Fatalf("the change tests nothing: %+v", usual)
		}
		for i, write := range slices.Compact(slices.Sorted(slices.Values(usual.sent))) {
			for j, name := range slices.Sorted(maps.Keys(refusals)) {
				if (len(c.name)+i+j)%*stride != 0 {
					continue
				}
				c.checkRefused(t, usual, write, name)
				if t.Failed() {
					return
				}
			}
		}
	})
}

// checkRefused repeats its run until the fault has fired, since some writes depend on the order of concurrent ones.
func (c transition) checkRefused(t *testing.T, usual outcome, write, refusal string) {
	const attempts = 50
	fired := false
	for attempt := 0; attempt < attempts && !fired && !t.Failed(); attempt++ {
		c.runRefused(t, write, refusals[refusal], func(w *world, o outcome) {
			fired = o.fired > 0
			if c.judge(w, usual, o, write); w.T.Failed() {
				w.T.Fatalf("with %q as the answer to %s, after the writes:\n%s", refusal, write, strings.Join(slices.Compact(o.sent), "\n"))
			}
		})
	}
	if !fired {
		t.Errorf("the fault %q never met %s", refusal, write)
	}
}

func (c transition) judge(w *world, usual, o outcome, refused string) {
	w.T.Helper()
	// Each of two rules may go once for the change and once for its undoing, in each of two attempts.
	const mostDeletions = 8
	deletions := slices.DeleteFunc(slices.Clone(o.sent), func(write string) bool {
		return write == refused || !strings.HasPrefix(write, "DELETE regions/us-central1/forwardingRules/") || strings.Contains(write, "-trial")
	})
	if len(deletions) > mostDeletions {
		w.T.Errorf("rules were deleted %d times, want at most %d", len(deletions), mostDeletions)
	}
	for _, ipv6 := range []bool{false, true} {
		judgeFamily(w, usual.of(ipv6), o.of(ipv6))
	}
}

func judgeFamily(w *world, usual, o outcome) {
	w.T.Helper()
	s, ports := w.service("web"), func(t traffic) []string { return slices.Sorted(maps.Keys(t)) }
	isOld := maps.Equal(o.after, o.before) && (o.sameIP() || len(o.before) == 0)
	isNew := maps.Equal(o.after, usual.after) && o.sameIP() == usual.sameIP()
	if !isNew && meta.FindStatusCondition(s.Status.Conditions, "gce-reconciler.dev/Degraded") == nil {
		w.T.Error("the change is not done, and the Service has no condition")
	}
	if isOld || isNew || len(usual.after) == 0 {
		return
	}
	// Two rules are pointed at another target one by one, so each port may have either version.
	for port, settings := range o.after {
		if settings != o.before[port] && settings != usual.after[port] {
			w.T.Errorf("%s is served with %q, want %q or %q", port, settings, o.before[port], usual.after[port])
		}
	}
	if !slices.Equal(ports(o.after), ports(o.before)) || !o.sameIP() {
		w.T.Errorf("the Service serves %v (same IP: %t), want %v or %v", o.after, o.sameIP(), o.before, usual.after)
	}
}
